// workload compute|pingpong|exec COUNT: prints how many seconds the work took.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

static void compute(long millions) {
  volatile double sum = 0;
  for (long term = 1; term < millions * 1000000; ++term) sum = sum + 1 / static_cast<double>(term);
}

static void play_ping_pong(long rounds) {
  int there[2];
  int back[2];
  if (pipe(there) != 0 || pipe(back) != 0) std::exit(1);
  const bool serves = fork() != 0;
  char ball = 0;
  for (long round = 0; round < rounds; ++round) {
    const bool played = serves ? write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1
                               : read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1;
    if (!played) std::exit(1);
  }
  if (!serves) _exit(0);
}

static void fork_and_exec(long count) {
  for (long child = 0; child < count; ++child) {
    if (fork() == 0) _exit(execl("/bin/true", "true", nullptr));
    wait(nullptr);
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string_view kind = argv[1];
  const auto work = kind == "compute"    ? compute
                    : kind == "pingpong" ? play_ping_pong
                                         : fork_and_exec;
  const auto started = std::chrono::steady_clock::now();
  work(std::strtol(argv[2], nullptr, 10));
  std::printf("%f\n",
              std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
}
