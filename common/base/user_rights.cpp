#include "common/base/user_rights.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

#include "common/base/child.h"

namespace stepmortem {
namespace {

bool take_groups(uid_t uid, gid_t gid) {
  const passwd* user = getpwuid(uid);
  return (user ? initgroups(user->pw_name, gid) : setgroups(0, nullptr)) == 0;
}

// Epilogs and NHC leave uids below 100 alone, and no directory service hands them out.
uid_t find_unused_system_uid() {
  std::set<uid_t> used;
  const Owned<FILE, fclose> accounts(std::fopen("/etc/passwd", "re"));
  while (const passwd* account = accounts ? fgetpwent(accounts.get()) : nullptr)
    used.insert(account->pw_uid);
  uid_t uid = 99;
  while (uid > 1 && used.count(uid) > 0) --uid;
  return uid;
}

bool set_capabilities(std::uint32_t mask) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {{mask, mask, 0}};
  return syscall(SYS_capset, &header, data) == 0;
}

// setfsuid() and setfsgid() report no failure, but return the id that was there.
bool take_file_ids(uid_t uid, gid_t gid, MayBecomeUser may_become) {
  const uid_t own = find_unused_system_uid();
  const bool saves = may_become == MayBecomeUser::kYes;
  if (setresgid(own, own, saves ? gid : own) != 0) return false;
  setfsgid(gid);
  if (prctl(PR_SET_KEEPCAPS, 1) != 0 || setresuid(own, own, saves ? uid : own) != 0 ||
      !set_capabilities(1U << CAP_SETUID))
    return false;
  setfsuid(uid);
  return set_capabilities(0) && static_cast<uid_t>(setfsuid(uid)) == uid &&
         static_cast<gid_t>(setfsgid(gid)) == gid;
}

template <typename TakeIds>
Result<void> give_up_root(uid_t uid, const TakeIds& take_ids) {
  die_after_time_limit();
  limit_memory_growth();
  const bool is_that_user = geteuid() != 0 && geteuid() == uid;
  if (!is_that_user && !take_ids()) return errno_error("become", format("user {}", uid));
  // This is a copy of root's memory, which the user must not be able to trace or dump.
  if (prctl(PR_SET_DUMPABLE, 0) != 0) return errno_error("protect", "the reader's memory");
  return {};
}

}  // namespace

Result<void> become_user(uid_t uid, gid_t gid) {
  // After take_file_rights_of(), it has the groups already.
  return give_up_root(uid, [&] {
    return (geteuid() != 0 || take_groups(uid, gid)) && setresgid(gid, gid, gid) == 0 &&
           setresuid(uid, uid, uid) == 0;
  });
}

Result<void> take_file_rights_of(uid_t uid, gid_t gid, MayBecomeUser may_become) {
  take_private_mounts();
  if (uid == 0) return become_user(uid, gid);
  return give_up_root(uid,
                      [&] { return take_groups(uid, gid) && take_file_ids(uid, gid, may_become); });
}

void take_private_mounts() {
  // An unmount would spread to a shared copy, and fail if that is busy.
  if (unshare(CLONE_NEWNS) == 0) mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr);
}

}  // namespace stepmortem
