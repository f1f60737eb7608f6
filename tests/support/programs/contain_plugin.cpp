// A SPANK plugin that runs ours as Slurm 24.05 and later do under SlurmdParameters=contain_spank:
// user_init, task_post_fork and task_exit each in a child that shares slurmstepd's memory and has a
// copy of its descriptors. Its first argument is our plugin's path, and the rest are passed on.
//
// In the working directory of the job it leaves "sockets", which says whether the ones that it
// opened after each task's exit were left alone. With FAULT=contained, a child crashes.
#include <dlfcn.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <string>
#include <vector>

#include "spank/spank.h"

SPANK_PLUGIN(contain, 1)

namespace {

struct Call {
  const char* hook;
  spank_t spank;
  int count;
  char** arguments;
};

std::vector<pollfd> sockets;

int pass_on(const Call& call) {
  static void* const plugin = dlopen(call.arguments[0], RTLD_LAZY);
  const auto hook = reinterpret_cast<spank_f*>(dlsym(plugin, call.hook));
  return hook ? hook(call.spank, call.count - 1, call.arguments + 1) : 0;
}

int in_child(int (*work)(void*), void* argument) {
  std::vector<char> stack(std::size_t{1} << 20);
  int status = 0;
  waitpid(clone(work, stack.data() + stack.size(), CLONE_VM | SIGCHLD, argument), &status, 0);
  return WEXITSTATUS(status);
}

int contain(Call call) {
  return in_child([](void* given) { return pass_on(*static_cast<Call*>(given)); }, &call);
}

std::string job_variable(spank_t spank, const char* name) {
  char value[1024] = "";
  spank_getenv(spank, name, value, sizeof value);
  return value;
}

}  // namespace

int slurm_spank_init(spank_t spank, int ac, char* argv[]) {
  return pass_on({__func__, spank, ac, argv});
}

int slurm_spank_init_post_opt(spank_t spank, int ac, char* argv[]) {
  return pass_on({__func__, spank, ac, argv});
}

int slurm_spank_user_init(spank_t spank, int ac, char* argv[]) {
  return contain({__func__, spank, ac, argv});
}

int slurm_spank_task_post_fork(spank_t spank, int ac, char* argv[]) {
  return contain({__func__, spank, ac, argv});
}

int slurm_spank_task_init(spank_t spank, int ac, char* argv[]) {
  return pass_on({__func__, spank, ac, argv});
}

int slurm_spank_task_exit(spank_t spank, int ac, char* argv[]) {
  const int result = contain({__func__, spank, ac, argv});
  // They take the numbers that the child's own descriptors had.
  for (int pair = 0; pair < 8; ++pair) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return -1;
    for (const int end : ends) sockets.push_back({end, POLLIN, 0});
  }
  if (job_variable(spank, "FAULT") == "contained")
    in_child([](void* nowhere) { return *static_cast<volatile int*>(nowhere); }, nullptr);
  return result;
}

int slurm_spank_exit(spank_t spank, int ac, char* argv[]) {
  const int result = pass_on({__func__, spank, ac, argv});
  if (!sockets.empty()) {
    std::ofstream(job_variable(spank, "PWD") + "/sockets")
        << (poll(sockets.data(), sockets.size(), 0) == 0 ? "left alone" : "written to or closed");
  }
  return result;
}
