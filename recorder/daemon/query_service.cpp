#include "recorder/daemon/query_service.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "common/base/console.h"
#include "common/config/folders.h"
#include "common/config/slurm_command.h"
#include "common/events/recorder_socket.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kPauseBeforeRestart{5};

Result<UniqueFd> listen_for_users(const Config& config) {
  const auto address = socket_address(query_socket_path(config));
  if (!address) return address.error();
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  struct stat folder {};
  // Users may then pass through RunDir, but not list it, and all else in it is closed to them.
  if (!fd || bind(fd.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) != 0 ||
      listen(fd.get(), SOMAXCONN) != 0 || chmod(address->sun_path, 0666) != 0 ||
      stat(config.run_dir.c_str(), &folder) != 0 ||
      chmod(config.run_dir.c_str(), (folder.st_mode & 07777) | S_IXOTH) != 0) {
    return errno_error("listen on", address->sun_path);
  }
  return fd;
}

ChildTask server_task(const Config& config, int listener) {
  const std::filesystem::path recorder = read_link("/proc/self/exe").value_or("");
  std::vector<std::string> argv = {
      recorder.parent_path().parent_path().parent_path() / "bin/stepmortem", "serve", "--node",
      config.node};
  if (config.file != kDefaultConfigPath) argv.insert(argv.end(), {"--config", config.file});
  ChildTask task = program_task("stepmortem serve", {}, argv, program_environment(config));
  task.time_limit.reset();
  task.descriptors = {listener};
  task.work = [listener, run = task.work](int output) {
    dup2(listener, STDIN_FILENO);
    run(output);
  };
  return task;
}

}  // namespace

QueryService::~QueryService() {
  if (config_.user_queries) unlink(query_socket_path(config_).c_str());
}

void QueryService::restart() {
  server_.reset();
  restart_at_.reset();
  unlink(query_socket_path(config_).c_str());
  if (!config_.user_queries) return;
  const auto listener = listen_for_users(config_);
  if (!listener) return try_again(listener.error());
  server_.emplace(as_root(server_task(config_, listener->get())));
}

void QueryService::try_again(const Error& error) {
  if (std::exchange(last_problem_, error.message) != error.message)
    complain("cannot answer users, and will try again: " + error.message);
  server_.reset();
  restart_at_ = uptime() + kPauseBeforeRestart;
}

void QueryService::advance() {
  if (restart_at_ && uptime() >= *restart_at_) restart();
  if (!server_) return;
  if (const auto ended = server_->outcome())
    return try_again(*ended ? Error{"stepmortem serve has ended"} : ended->error());
  take_lines(server_->output(), [](std::string_view line) { complain(line); });
}

void QueryService::add_waits(Waiting& waiting) const {
  waiting.until(restart_at_);
  if (server_) waiting.on(server_->output_fd());
}

}  // namespace stepmortem
