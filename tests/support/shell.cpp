#include "tests/support/shell.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "common/base/child.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace stepmortem::test {
namespace {

// TEST_PATIENCE, in seconds, makes a failing test give up sooner.
Duration patience() {
  const char* asked = std::getenv("TEST_PATIENCE");
  return std::chrono::seconds(parse_integer<long>(asked ? asked : "").value_or(kPatience.count()));
}

// Nothing is inherited: a developer's SLURM_CONF or STEPMORTEM_CONF could name a real cluster.
std::vector<std::string> clean_environment() {
  const char* first = std::getenv("TEST_PROGRAMS");  // Such as those of a sanitized build.
  return {format("PATH={}:{}:{}:{}:/usr/sbin:/usr/bin:/sbin:/bin", first ? first : built("bin"),
                 built("bin"), built("sbin"), built("libexec/stepmortem")),
          "LC_ALL=C", "SLURM_CONF=/dev/null", "STEPMORTEM_CONF=/dev/null"};
}

}  // namespace

std::string built(const std::string& path) {
  return STEPMORTEM_BUILD_DIR "/" + path;
}

std::string source(const std::string& path) {
  return STEPMORTEM_SOURCE_DIR "/" + path;
}

std::string quote(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

Json Ran::json() const {
  Json object = parse_object(out);
  if (object.is_null()) throw std::runtime_error(format("no JSON object in: {}{}", out, err));
  return object;
}

std::string as(int uid) {
  return format("setpriv --reuid {0} --regid {0} --clear-groups ", uid);
}

Ran shell(const std::string& command) {
  const Scratch files;
  const auto script = format("exec > {} 2> {}\n{}", files.path("out"), files.path("err"), command);
  // An outer shell tells the status, which a Child gives only in words.
  Child child(program_task(
      "bash", patience(),
      {"/bin/bash", "-c",
       R"(exec 2> /dev/null; /bin/bash -o pipefail -c "$0" > /dev/null; echo $?)", script},
      clean_environment()));
  const auto ended = child.wait();
  Ran ran{-1, files.read("out"), files.read("err")};
  if (!ended)
    throw std::runtime_error(
        format("{}: {}: {}{}", command, ended.error().message, ran.out, ran.err));
  ran.status = std::stoi(child.output());
  return ran;
}

std::string must(const Ran& ran) {
  if (ran.status == 0) return std::string(trim(ran.out));
  throw std::runtime_error(format("a command exited {}: {}{}", ran.status, ran.out, ran.err));
}

void wait_until(std::string_view what, const std::function<bool()>& condition) {
  const auto deadline = Deadline::after(patience());
  for (Duration pause = std::chrono::milliseconds(2); !condition();
       pause = std::min<Duration>(pause * 2, std::chrono::milliseconds(200))) {
    if (deadline.passed()) throw std::runtime_error(format("gave up waiting until {}", what));
    sleep_for(pause);
  }
}

bool is_alive(pid_t pid) {
  const auto process = read_process_status(pid);
  return process && process->state != 'Z';
}

Background::Background(const std::string& command) {
  std::vector<std::string> arguments = {built("tests/reaper"), files_.path("statuses"), "/bin/bash",
                                        "-c",
                                        format("echo $$ > {}\nexec < /dev/null &> {}\n{}",
                                               files_.path("pid"), files_.path("output"), command)};
  auto environment = clean_environment();
  reaper_ = fork();
  if (reaper_ < 0) throw std::runtime_error("cannot fork");
  if (reaper_ == 0) {
    execve(arguments[0].c_str(), c_strings(arguments).data(), c_strings(environment).data());
    _exit(127);
  }
  wait_until("the command has started", [&] { return ends_with(files_.read("pid"), "\n"); });
  pid_ = std::stoi(files_.read("pid"));
}

Background::~Background() {
  kill(reaper_, SIGTERM);
  waitpid(reaper_, nullptr, 0);  // The reaper has a deadline of its own.
}

int Background::wait_status(pid_t pid) const {
  const auto label = format("\n{} ", pid);
  std::string statuses;
  wait_until(format("process {} has ended", pid), [&] {
    statuses = "\n" + files_.read("statuses");
    return contains(statuses, label);
  });
  return std::stoi(statuses.substr(statuses.find(label) + label.size()));
}

}  // namespace stepmortem::test
