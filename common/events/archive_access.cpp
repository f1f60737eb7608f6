#include "common/events/archive_access.h"

#include <pwd.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/events/spool.h"

namespace stepmortem {

namespace {

class ArchiveAccess {
 public:
  static Result<ArchiveAccess> open(const Config& config);
  Result<void> run(const std::function<Result<void>()>& work) const;

 private:
  ArchiveAccess(uid_t uid, gid_t gid) : uid_(uid), gid_(gid) {}
  uid_t uid_;
  gid_t gid_;
};

Result<ArchiveAccess> ArchiveAccess::open(const Config& config) {
  ArchiveAccess access(geteuid(), getegid());
  if (geteuid() != 0) return access;
  if (!config.archive_user.empty()) {
    const auto number = parse_integer<uid_t>(config.archive_user);
    const passwd* user = number ? getpwuid(*number) : getpwnam(config.archive_user.c_str());
    if (!user) return Error{format("ArchiveUser={}: no such user", config.archive_user)};
    access = ArchiveAccess(user->pw_uid, user->pw_gid);
  }
  if (!config.admin_group.empty()) {
    const auto group = find_group(config.admin_group);
    if (!group) return group.error();
    access.gid_ = *group;
  }
  return access;
}

Result<void> ArchiveAccess::run(const std::function<Result<void>()>& work) const {
  const uid_t own_uid = geteuid();
  const gid_t own_gid = getegid();
  auto done =
      setegid(gid_) == 0 && seteuid(uid_) == 0 ? work() : errno_error("become", "ArchiveUser");
  if (seteuid(own_uid) != 0 || setegid(own_gid) != 0)
    return errno_error("stop being", "ArchiveUser");
  return done;
}

}  // namespace

Result<void> work_in_archive(const Config& config, const std::function<Result<void>()>& work) {
  const auto access = ArchiveAccess::open(config);
  return access ? access->run(work) : access.error();
}

}  // namespace stepmortem
