#include "common/base/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "common/base/exit_status.h"
#include "common/base/text.h"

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
    const bool wanted = fd == kept || std::count(keep.begin(), keep.end(), fd) > 0;
    if (!wanted && fcntl(fd, F_GETFD) == FD_CLOEXEC) close(fd);
  }
  const int null = open("/dev/null", O_RDWR);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) dup2(null, fd);
  if (null > STDERR_FILENO) close(null);
  return kept;
}

}  // namespace

Result<Child> Child::start(const std::function<void(int)>& work, const std::vector<int>& keep) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return errno_error("create", "a pipe");
  UniqueFd reader(ends[0]);
  const UniqueFd writer(ends[1]);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return errno_error("start", "a child process");
  if (pid == 0) {
    abandoned_children().clear();
    try {
      work(detach_from_parent(writer.get(), parent, keep));
    } catch (...) {
      _exit(kWorkThrew);
    }
    _exit(0);
  }
  fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  return Child(pid, std::move(reader));
}

Child::Child(Child&& other) noexcept {
  *this = std::move(other);
}

Child& Child::operator=(Child&& other) noexcept {
  abandon();
  pid_ = std::exchange(other.pid_, 0);
  status_ = other.status_;
  pipe_ = std::move(other.pipe_);
  output_ = std::move(other.output_);
  cut_ = other.cut_;
  return *this;
}

Child::~Child() {
  abandon();
}

void Child::abandon() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  // A read that sits in firmware outlives SIGKILL.
  if (!wait(Deadline::after(20ms))) abandoned_children().push_back(std::exchange(pid_, 0));
}

bool Child::read_output() {
  char buffer[16384];
  // Bounded, so that a child that never stops writing cannot keep us from our deadline.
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

std::optional<int> Child::wait(Deadline deadline) {
  // The pipe alone cannot tell: a program may close it early, or leave it to a background job.
  Duration pause = 50us;
  while (pid_ != 0) {
    const pid_t reaped = waitpid(pid_, &status_, WNOHANG);
    if (reaped < 0) status_ = W_EXITCODE(kWorkThrew, 0);
    if (reaped != 0) pid_ = 0;
    const bool open = read_output();
    if (pid_ == 0) break;
    if (deadline.passed()) return std::nullopt;
    if (open) {
      pollfd output{pipe_.get(), POLLIN, 0};
      poll(&output, 1, deadline.within(50ms).poll_timeout());
    } else {
      sleep_for(std::min(pause, deadline.remaining()));
      pause = std::min<Duration>(pause * 2, 50ms);
    }
  }
  return status_;
}

void reap_abandoned_children() {
  auto& pids = abandoned_children();
  const auto is_gone = [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; };
  pids.erase(std::remove_if(pids.begin(), pids.end(), is_gone), pids.end());
}

bool is_stuck(pid_t child) {
  reap_abandoned_children();
  return std::count(abandoned_children().begin(), abandoned_children().end(), child) > 0;
}

int arm_kill_timer(Duration span) {
  // Raw system calls: before glibc 2.34 timer_create allocates.
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  int timer = -1;
  if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0) return -1;
  const itimerspec when{{}, {span.count() / 1000000, span.count() % 1000000 * 1000}};
  return syscall(SYS_timer_settime, timer, 0, &when, nullptr) == 0 ? timer : -1;
}

void cancel_kill_timer(int timer) {
  if (timer >= 0) syscall(SYS_timer_delete, timer);
}

Result<std::string> run_in_child(const std::function<std::string()>& work, Deadline deadline) {
  const Duration allowed = deadline.remaining();
  auto child = Child::start([&](int output) { write_all(output, work()); });
  if (!child) return child.error();
  const auto status = child->wait(deadline);
  if (!status) return Error{format("no answer within {}", format_duration(allowed)), ETIMEDOUT};
  if (*status != 0) return Error{format("the child process {}", describe_wait_status(*status))};
  if (child->output_was_cut()) return Error{"the answer is too large", EFBIG};
  return std::move(child->output());
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Result<Child> start_program(const std::vector<std::string>& argv,
                            const std::vector<std::string>& environment) {
  return Child::start([&](int output) {
    setpgid(0, 0);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execve(argv[0].c_str(), c_strings(argv).data(), c_strings(environment).data());
    write_all(output, errno_error("run", argv[0]).message);
    _exit(kCannotExecute);
  });
}

}  // namespace stepmortem
