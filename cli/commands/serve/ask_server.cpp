#include "cli/commands/serve/ask_server.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/child.h"
#include "common/base/console.h"
#include "common/config/folders.h"
#include "common/events/recorder_socket.h"
#include "common/events/spool.h"

namespace stepmortem {
namespace {

constexpr std::size_t kLargestOutput = std::size_t{256} << 20;

bool is_admin(const Config& config) {
  if (geteuid() == 0 || eaccess(config.run_dir.c_str(), W_OK) == 0) return true;
  const auto group = config.admin_group.empty() ? Error{} : find_group(config.admin_group);
  return group && (*group == getegid() || group_member(*group) != 0);
}

Result<std::string> receive_reply(int server) {
  const auto deadline = Deadline::after(kQueryTimeout + std::chrono::seconds(2));
  std::string reply;
  while (reply.size() < kLargestOutput) {
    pollfd readable{server, POLLIN, 0};
    if (poll(&readable, 1, deadline.poll_timeout()) == 0)
      return Error{"the recorder did not answer in time"};
    char block[1 << 16];
    // If the server refused without reading the query, the reply ends with an error and not with 0.
    const ssize_t size = recv(server, block, sizeof block, 0);
    if (size <= 0) return reply;
    reply.append(block, static_cast<std::size_t>(size));
  }
  return Error{"the answer is too large"};
}

}  // namespace

bool must_ask_server(const Config& config) {
  return (config.user_queries || path_exists(query_socket_path(config))) && !is_admin(config);
}

Result<std::string> send_query(const Config& config, const Query& query) {
  const auto line = to_line(to_json(query)) + '\n';
  if (line.size() > kLongestQuery) return Error{"the options are too long"};
  const auto address = socket_address(query_socket_path(config));
  if (!address) return address.error();
  const UniqueFd server(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (connect(server.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) != 0) {
    if (errno == EAGAIN) return Error{"too many users are asking; try again in a moment"};
    return Error{errno_error("ask the recorder at", address->sun_path).message +
                 "; tell your admins"};
  }
  // A failure is ignored here, because the reply then says why the server closed the socket.
  send(server.get(), line.data(), line.size(), MSG_NOSIGNAL);
  auto reply = receive_reply(server.get());
  if (!reply) return reply;
  const auto end = reply->find(kEndOfOutput);
  if (end == reply->npos)
    return Error{query.is_list ? "the list takes too long or too much memory; ask for less with -S"
                               : "the summary takes too long or too much memory; ask your admins"};
  if (const auto done = decode_answer<void>(reply->substr(end + 1)); !done) return done.error();
  reply->resize(end);
  return reply;
}

int ask_server(const Config& config, const Query& query) {
  const auto output = send_query(config, query);
  if (!output) return give_up(output.error(), kExitFailure);
  print(*output);
  return 0;
}

}  // namespace stepmortem
