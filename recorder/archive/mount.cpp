#include "recorder/archive/mount.h"

#include <fcntl.h>
#include <mntent.h>

#include <filesystem>
#include <set>

#include "common/base/trusted_directory.h"
#include "common/config/folders.h"

namespace stepmortem {
namespace {

constexpr const char* kMountTable = "/proc/self/mounts";

std::set<std::string> list_mount_points(const std::string& table) {
  std::set<std::string> points;
  const Owned<FILE, endmntent> file(setmntent(table.c_str(), "re"));
  while (const mntent* entry = file ? getmntent(file.get()) : nullptr) {
    // An autofs entry stays when what it mounts has gone.
    if (std::string_view(entry->mnt_type) == "autofs") continue;
    std::string point = entry->mnt_dir;
    while (ends_with(point, "/")) point.pop_back();
    points.insert(std::move(point));
  }
  return points;
}

// It returns "/" also where the table has no entry for it, as in a chroot.
std::string deepest_mount_point(const std::set<std::string>& points, std::filesystem::path path) {
  for (; path.has_relative_path(); path = path.parent_path()) {
    if (points.count(path) > 0) return path;
  }
  return "/";
}

std::string remembered_mount_path(const Config& config) {
  return format("{}/archive-mount.{}", state_directory(config), config.node);
}

}  // namespace

Result<std::string> find_archive_mount(const Config& config, const std::string& known,
                                       const std::string& fstab) {
  // Looking inside the folder is what makes an automounter mount it.
  static_cast<void>(path_exists(config.archive_dir + "/."));
  std::error_code failure;
  const auto real = std::filesystem::weakly_canonical(config.archive_dir, failure);
  if (failure) return Error{format("cannot use {}: {}", config.archive_dir, failure.message())};
  const auto found = deepest_mount_point(list_mount_points(kMountTable), real);
  const auto planned = deepest_mount_point(list_mount_points(fstab), real);
  if (planned.size() > found.size()) {
    return Error{
        format("{} is not mounted, though {} lists it and ArchiveDir is on it", planned, fstab)};
  }
  if (!known.empty() && !is_mounted(known)) {
    return Error{
        format("{} is not mounted, and ArchiveDir was on it; if the archive has moved to {} for "
               "good, remove {} and restart the recorder",
               known, found, remembered_mount_path(config))};
  }
  return found;
}

std::string recall_archive_mount(const Config& config) {
  const auto text = read_file(remembered_mount_path(config), 1 << 14).value_or("");
  const auto lines = split(text, '\n');
  return lines.size() == 3 && lines[0] == config.archive_dir ? std::string(lines[1]) : "";
}

Result<void> remember_archive_mount(const Config& config, const std::string& mount_point) {
  if (auto made = make_private_directory(state_directory(config)); !made) return made;
  return replace_file(remembered_mount_path(config),
                      format("{}\n{}\n", config.archive_dir, mount_point), 0640);
}

bool is_mounted(const std::string& mount_point) {
  return mount_point == "/" || list_mount_points(kMountTable).count(mount_point) > 0;
}

bool is_local_mount(const Config& config, const std::string& mount_point) {
  return mount_point == "/" ||
         mount_point == deepest_mount_point(list_mount_points(kMountTable), config.spool_dir);
}

MountChanges::MountChanges()
    : to_wake_(open(kMountTable, O_RDONLY | O_CLOEXEC)),
      to_ask_(open(kMountTable, O_RDONLY | O_CLOEXEC)) {}

bool MountChanges::take() {
  pollfd change{to_ask_.get(), POLLPRI, 0};
  return poll(&change, 1, 0) > 0;
}

}  // namespace stepmortem
