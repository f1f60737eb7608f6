// What the recorder makes of its samples of threads.
#include "common/base/checksum.h"
#include "recorder/hangs/python_frames.h"
#include "recorder/hangs/thread_history.h"
#include "recorder/hangs/threads.h"
#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

// Each sample is a letter for the place and a digit for the variables. "?" is one that told
// nothing.
std::string motion_after(std::string_view samples, Duration apart = 1min, Duration age = 1h) {
  ThreadHistory history;
  Duration now = 1h;
  for (const auto sample : words(samples)) {
    history.extend(sample == "?"
                       ? Fingerprint()
                       : Fingerprint{checksum(sample.substr(0, 1)), {checksum(sample.substr(1))}},
                   now += apart);
  }
  return std::string(name_of(history.motion(age)));
}

TEST(ThreadHistory, AThreadIsStillOnlyAfterThreeEqualSamplesOverEnoughOfItsLife) {
  EXPECT_EQ(motion_after("a1 b2 c3 c3 c3"), "still");
  EXPECT_EQ(motion_after("a1 b2 c3 c3"), "unknown");
  EXPECT_EQ(motion_after("c3 c3 c3", 10s), "unknown");
  EXPECT_EQ(motion_after("c3 c3 c3", 10s, 1min), "still");
  EXPECT_EQ(motion_after("c3 c3 ? c3"), "unknown");
  EXPECT_EQ(motion_after("? ? ? ?"), "unknown");
}

TEST(ThreadHistory, ASolverThatIsAlwaysFoundInOneCallIsBusyByItsVariables) {
  EXPECT_EQ(motion_after("a1 a2 a3"), "busy");
  EXPECT_EQ(motion_after("a1 b2 b3"), "moving");
}

TEST(ThreadHistory, NeitherTheStepIntoAHangNorAStartUpIsMotion) {
  EXPECT_EQ(motion_after("a1 a1 a1 b2"), "unknown");
  EXPECT_EQ(motion_after("a1 b2 c3", 1s, 4s), "unknown");
}

TEST(ThreadHistory, AThreadThatHasComeBackToAPlaceNeedsMoreEqualSamples) {
  EXPECT_EQ(motion_after("a1 b1 a1 a1 a1"), "unknown");
  EXPECT_EQ(motion_after("a1 b1 a1 a1 a1 a1 a1 a1"), "still");
}

TEST(KernelStacks, NameTheFileSystemWhoseServerIsAwaited) {
  EXPECT_EQ(file_system_in({"rpc_wait_bit_killable [sunrpc]", "nfs4_do_call_sync [nfsv4]"}), "NFS");
  EXPECT_EQ(file_system_in({"rpc_wait_bit_killable", "nfs3_rpc_wrapper"}), "NFS");
  EXPECT_EQ(file_system_in({"ptlrpc_set_wait [ptlrpc]", "ll_getattr [lustre]"}), "Lustre");
  EXPECT_EQ(file_system_in({"cxiWaitEventWait [mmfslinux]", "gpfs_f_read [mmfslinux]"}), "GPFS");
  EXPECT_EQ(file_system_in({"jbd2_log_wait_commit [jbd2]", "ext4_sync_file [ext4]"}), "");
  EXPECT_EQ(file_system_in({"kernfs_drain", "kernfs_remove"}), "");
  EXPECT_EQ(file_system_in({"nfs_lock_and_join_requests [nfs]", "nfs_writepages [nfs]"}), "NFS");
  EXPECT_EQ(file_system_in({"nfs_wait_on_request [nfs]", "nfs_lock [nfs]"}), "");
}

TEST(KernelStacks, AWaitForAnotherProcesssFileLockIsNotTheServers) {
  EXPECT_EQ(file_system_in({"nfs4_proc_lock [nfsv4]", "do_setlk [nfs]"}), "");
  EXPECT_EQ(file_system_in({"ldlm_flock_completion_ast [ptlrpc]", "ll_file_flock [lustre]"}), "");
}

TEST(PySpy, ItsMainThreadIsTheProcessAlsoInAPidNamespace) {
  const auto threads = parse_py_spy_dump(R"([
    {"os_thread_id": 7, "thread_name": "MainThread",
     "frames": [{"name": "save", "filename": "/x/train.py", "line": 4, "locals": null}]},
    {"os_thread_id": null, "thread_name": null, "frames": []}])",
                                         4711);
  ASSERT_THAT(threads, ElementsAre(testing::Key(4711)));
  EXPECT_EQ(place_of(threads.at(4711).at(0)), "train.py:4");
  for (const char* other : {"", "Error: Failed to find python version", "[1]", "[{\"frames\": 1}]"})
    EXPECT_THAT(parse_py_spy_dump(other, 1), IsEmpty()) << other;
}

}  // namespace
}  // namespace stepmortem::test
