#include "cli/sources/user_names.h"

#include <pwd.h>

namespace stepmortem {

std::string UserNames::name_of(const Summary& job) {
  if (!job.uid) return job.user;
  const auto [known, is_new] = names_.try_emplace(*job.uid);
  if (const passwd* user = is_new ? getpwuid(static_cast<uid_t>(*job.uid)) : nullptr)
    known->second = user->pw_name;
  return known->second.empty() ? job.user : known->second;
}

std::string UserNames::label_of(const Summary& job) {
  if (auto name = name_of(job); !name.empty()) return name;
  return job.uid ? std::to_string(*job.uid) : "?";
}

}  // namespace stepmortem
