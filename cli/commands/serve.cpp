// `stepmortem serve` takes users' queries from the socket that the recorder has opened. This
// process runs as root, and only asks the kernel who is calling. A child that has given up root's
// rights does the rest.
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <list>

#include "cli/commands/serve/admission.h"
#include "cli/commands/serve/answer_query.h"
#include "cli/commands/serve/query.h"
#include "common/base/child.h"
#include "common/base/console.h"

namespace stepmortem {
namespace {

constexpr std::string_view kReportOfHang = "hung";

struct Worker {
  Worker(uid_t its_asker, const ChildTask& task) : asker(its_asker), child(task) {}

  uid_t asker;
  Child child;
  bool has_ended = false;
  bool has_hung = false;
};

class QueryServer {
 public:
  explicit QueryServer(const Config& config) : config_(config) {}

  [[noreturn]] void run() {
    for (;;) {
      // The workers are heard after the client has connected, since it may know of a hang by then.
      UniqueFd client(accept4(STDIN_FILENO, nullptr, nullptr, SOCK_CLOEXEC));
      workers_.remove_if([this](Worker& worker) { return is_finished(worker); });
      if (client) take_query(std::move(client));
      wait();
    }
  }

 private:
  // A worker counts against the limits until its own children are gone too, so that children stuck
  // in a dead archive cannot pile up. They all hold the worker's pipe open until they exit.
  bool is_finished(Worker& worker) {
    worker.has_ended = worker.has_ended || worker.child.outcome();
    if (worker.child.output() == kReportOfHang && !std::exchange(worker.has_hung, true))
      admission_.note_hung_archive(uptime());
    if (!worker.has_ended || worker.child.read_output()) return false;
    reap_abandoned_children();
    admission_.release(worker.asker);
    return true;
  }

  void take_query(UniqueFd client) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
    if (const auto admitted = admission_.admit(peer.uid, uptime()); !admitted)
      return send_outcome(client.get(), admitted);
    const auto work = [&](int output) {
      fcntl(output, F_SETFD, 0);
      answer_query(config_, client.get(), peer.uid, [&] { write_all(output, kReportOfHang); });
    };
    workers_.emplace_back(peer.uid, ChildTask{"the query", kQueryTimeout, work, {client.get()}});
  }

  void wait() const {
    constexpr int kPollMilliseconds = 50;
    std::vector<pollfd> wanted = {{STDIN_FILENO, POLLIN, 0}};
    for (const auto& worker : workers_) wanted.push_back({worker.child.output_fd(), POLLIN, 0});
    const bool awaits_an_end =
        any_of(workers_, [](const Worker& worker) { return !worker.has_ended; });
    poll(wanted.data(), wanted.size(), awaits_an_end ? kPollMilliseconds : -1);
  }

  const Config& config_;
  Admission admission_{read_file("/etc/subuid", std::size_t{16} << 20).value_or("")};
  std::list<Worker> workers_;
};

}  // namespace

int run_serve(const Config& config, const Request& /*request*/) {
  int listens = 0;
  socklen_t size = sizeof listens;
  if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0 || listens == 0)
    return give_up({"serve is for the recorder to start; set UserQueries=yes"}, kExitUsage);
  setpriority(PRIO_PROCESS, 0, 10);
  QueryServer(config).run();
}

}  // namespace stepmortem
