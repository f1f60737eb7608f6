#include "recorder/processes/namespace_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "recorder/loop/fd_messages.h"
#include "recorder/loop/priority.h"
#include "recorder/loop/rights.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// With these two, stuck processes cost the loop a twentieth of its time at most.
constexpr Duration kLongestAnswer = 250ms;
constexpr Duration kPauseAfterHang = 5s;

bool has_message(int socket, int timeout) {
  pollfd readable{socket, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&readable, 1, timeout)) > 0;
}

std::string answer_question(FdMessage question) {
  const auto path = mount_namespace_path(static_cast<pid_t>(question.number));
  if (!question.content) return read_link(path).value_or("");
  const UniqueFd mounts(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (mounts) send_fd(question.content.get(), 0, mounts.get());
  return read_link(format("/proc/self/fd/{}", mounts.get())).value_or("");
}

void answer_questions(int socket) {
  while (has_message(socket, -1)) {
    auto question = receive_fd(socket);
    if (!question) return;
    write_all(socket, encode_answer(Result(answer_question(std::move(*question)))));
  }
}

struct NamespaceReader {
  NamespaceReader()
      : ends(open_fd_channel()),
        child({"the reader of namespaces",
               std::nullopt,
               as_root<void>([this](const Reply<void>&) { answer_questions(ends.receiver.get()); }),
               {ends.receiver.get()}}) {
    ends.receiver.reset();
    if (child.pid() > 0) share_priority_with(child.pid());
  }

  FdChannel ends;
  Child child;
};

// It is never destroyed, since the child dies with us.
std::optional<NamespaceReader>& running_reader() {
  static auto* const reader = new std::optional<NamespaceReader>;
  return *reader;
}

}  // namespace

std::string mount_namespace_path(pid_t thread) {
  return format("/proc/{}/ns/mnt", thread);
}

std::optional<std::string> read_mount_namespace(pid_t thread, int sender) {
  static Duration paused_until{};
  auto& reader = running_reader();
  if (uptime() < paused_until) return std::nullopt;
  if (!reader) reader.emplace();
  const int socket = reader->ends.sender.get();
  send_fd(socket, static_cast<std::size_t>(thread), sender);
  char answer[128];
  const ssize_t size = has_message(socket, Deadline::after(kLongestAnswer).poll_timeout())
                           ? recv(socket, answer, sizeof answer, MSG_DONTWAIT)
                           : 0;
  if (size > 0) {
    auto name = decode_answer<std::string>({answer, static_cast<std::size_t>(size)}).value_or("");
    return name.empty() ? std::nullopt : std::optional(std::move(name));
  }
  reader.reset();
  paused_until = uptime() + kPauseAfterHang;
  return std::nullopt;
}

void stop_namespace_reader() {
  running_reader().reset();
}

}  // namespace stepmortem
