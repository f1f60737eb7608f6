#include "common/base/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/base/exit_status.h"
#include "common/base/process.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kOutputLimit = std::size_t{64} << 20;
constexpr int kWorkThrew = 125;
constexpr int kCannotExecute = 127;

std::vector<pid_t>& abandoned_children() {
  static std::vector<pid_t> pids;
  return pids;
}

// In a child, this is the uptime at which its parent gives it up.
std::optional<Duration> own_deadline;

// Returns the output descriptor, moved clear of the standard streams.
int detach_from_parent(int output, pid_t parent, const std::vector<int>& keep) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  signal(SIGPIPE, SIG_DFL);

  const int kept = fcntl(output, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  for (const auto& name : list_directory("/proc/self/fd").value_or({})) {
    const int fd = parse_integer<int>(name).value_or(-1);
    const bool wanted = fd == kept || has(keep, fd);
    if (!wanted && fcntl(fd, F_GETFD) == FD_CLOEXEC) close(fd);
  }
  const int null = open("/dev/null", O_RDWR);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) dup2(null, fd);
  if (null > STDERR_FILENO) close(null);
  return kept;
}

}  // namespace

ChildTask program_task(std::string name, Duration time_limit, std::vector<std::string> argv,
                       std::vector<std::string> environment) {
  auto run = [argv = std::move(argv), environment = std::move(environment)](int output) {
    setpgid(0, 0);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execve(argv[0].c_str(), c_strings(argv).data(), c_strings(environment).data());
    write_all(output, errno_error("run", argv[0]).message);
    _exit(kCannotExecute);
  };
  return {std::move(name), time_limit, std::move(run), {}, true};
}

Child::Child(const ChildTask& task)
    : name_(task.name), time_limit_(task.time_limit), is_program_(task.is_program) {
  renew_time_limit();
  int ends[2] = {-1, -1};
  const pid_t parent = getpid();
  pid_ = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
  UniqueFd reader(ends[0]);
  const UniqueFd writer(ends[1]);
  if (pid_ < 0) {
    outcome_ = errno_error("start", name_);
    return;
  }
  if (pid_ == 0) {
    abandoned_children().clear();
    own_deadline = deadline_;
    try {
      task.work(detach_from_parent(writer.get(), parent, task.descriptors));
    } catch (...) {
      _exit(kWorkThrew);
    }
    _exit(0);
  }
  fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  pipe_ = std::move(reader);
}

void Child::renew_time_limit() {
  if (time_limit_) deadline_ = uptime() + *time_limit_;
}

bool Child::read_output() {
  char buffer[16384];
  // The reads are limited, so that a child that never stops writing cannot hold up the caller.
  for (int reads = 0; pipe_ && reads < 64; ++reads) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(pipe_.get(), buffer, sizeof buffer));
    if (got < 0 && errno == EAGAIN) break;
    if (got <= 0) {
      pipe_.reset();
    } else if (output_.size() < kOutputLimit) {
      output_.append(buffer, static_cast<std::size_t>(got));
    } else {
      cut_ = true;
    }
  }
  return static_cast<bool>(pipe_);
}

Error Child::failure(const std::string& what, int code) const {
  constexpr std::size_t kShownOutput = 300;
  const auto said = is_program_ ? trim(output_).substr(0, kShownOutput) : "";
  return {format("{} {}{}{}", name_, what, said.empty() ? "" : ": ", said), code};
}

// The pipe does not show the exit: a program may close it early, or leave it to a background job.
bool Child::reap() {
  if (outcome_) return true;
  int status = W_EXITCODE(kWorkThrew, 0);
  const bool has_ended = waitpid(pid_, &status, WNOHANG) != 0;
  read_output();
  if (!has_ended) return false;
  outcome_ = status != 0 ? failure(describe_wait_status(status))
             : cut_      ? Error{name_ + " printed too much", EFBIG}
                         : Result<void>();
  return true;
}

void Child::abandon() {
  if (outcome_) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  deadline_ = uptime() + 20ms;
  pause_ = 50us;
  while (!reap() && !is_overdue()) wait_for_news();
  // A read that sits in firmware outlives SIGKILL.
  if (!outcome_) abandoned_children().push_back(pid_);
}

std::optional<Result<void>> Child::outcome() {
  if (reap() || !is_overdue()) return outcome_;
  abandon();
  return outcome_ = is_program_
                        ? failure("did not finish in time", ETIMEDOUT)
                        : Error{"no answer within " + format_duration(*time_limit_), ETIMEDOUT};
}

void Child::wait_for_news() {
  const auto next_poll = Deadline::after(deadline_ ? *deadline_ - uptime() : 50ms).within(50ms);
  if (pipe_) {
    pollfd output{pipe_.get(), POLLIN, 0};
    poll(&output, 1, next_poll.poll_timeout());
  } else {
    sleep_for(std::min(pause_, next_poll.remaining()));
    pause_ = std::min<Duration>(pause_ * 2, 50ms);
  }
}

Result<void> Child::wait() {
  while (!outcome()) wait_for_news();
  return *outcome_;
}

void reap_abandoned_children() {
  auto& pids = abandoned_children();
  erase_if(pids, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
}

bool is_stuck(pid_t child) {
  reap_abandoned_children();
  return has(abandoned_children(), child);
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  auto pointers = transformed(strings, [](auto& text) { return const_cast<char*>(text.c_str()); });
  pointers.push_back(nullptr);
  return pointers;
}

void limit_memory_growth() {
  constexpr rlim_t kMostGrowth = rlim_t{1} << 30;
  const auto sizes = read_attribute("/proc/self/statm").value_or("");
  const auto pages = words(sizes);
  const rlim_t present = pages.empty() ? 0
                                       : parse_integer<rlim_t>(pages[0]).value_or(0) *
                                             static_cast<rlim_t>(getpagesize());
  const rlimit memory{present + kMostGrowth, present + kMostGrowth};
  setrlimit(RLIMIT_DATA, &memory);
}

void die_after_time_limit() {
  if (own_deadline) arm_kill_timer(std::max(*own_deadline - uptime(), Duration()) + 1s);
}

}  // namespace stepmortem
