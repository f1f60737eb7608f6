#include "common/events/archive_cluster.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/trusted_directory.h"
#include "common/config/cluster_name.h"
#include "common/events/archive_access.h"

namespace stepmortem {

Result<Config> in_own_part_of_archive(Config config, ArchiveUse use) {
  if (config.archive_part) return config;
  const auto name = find_cluster_name(config);
  const auto claim = config.archive_dir + "/cluster";
  const auto found = work_in_archive(config, [&]() -> Result<void> {
    // If two clusters make the link at once, every file system lets only one succeed.
    if (use == ArchiveUse::kWrite && name && !read_link(claim)) {
      if (auto made = make_trusted_directory(config.archive_dir); !made) return made;
      if (symlink(name->c_str(), claim.c_str()) != 0 && errno != EEXIST)
        return errno_error("create", claim);
    }
    const auto first = read_link(claim);
    const bool reads_the_only_one = use == ArchiveUse::kRead && !name &&
                                    eaccess((config.archive_dir + "/clusters").c_str(), F_OK) != 0;
    config.archive_part = "";
    if (!first || reads_the_only_one || (name && *name == *first)) return {};
    if (!name)
      return Error{
          format("ArchiveDir has the jobs of cluster {}, and {}", *first, name.error().message)};
    config.archive_part = format("clusters/{}/", *name);
    struct stat status {};
    if (lstat(claim.c_str(), &status) == 0) config.archive_claimed_at = to_duration(status.st_mtim);
    return {};
  });
  if (!found) return found.error();
  return config;
}

}  // namespace stepmortem
