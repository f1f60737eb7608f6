#include "recorder/processes/namespace_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "common/base/child.h"
#include "recorder/loop/fd_messages.h"
#include "recorder/loop/priority.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

// Stuck processes thus cost the loop a twentieth of its time at most.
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
    write_all(socket, answer_question(std::move(*question)) + '\n');
  }
}

struct NamespaceReader {
  NamespaceReader()
      : ends(open_fd_channel()),
        child({"the reader of namespaces",
               std::nullopt,
               [socket = ends.receiver.get()](int /*output*/) { answer_questions(socket); },
               {ends.receiver.get()}}) {
    ends.receiver.reset();
    if (child.pid() > 0) share_priority_with(child.pid());
  }

  FdChannel ends;
  Child child;
};

struct ReaderState {
  std::optional<NamespaceReader> reader;
  Duration paused_until{};
};

ReaderState& reader_state() {
  // Never destroyed, since the child dies with us.
  static auto* const state = new ReaderState;
  return *state;
}

}  // namespace

std::string mount_namespace_path(pid_t thread) {
  return format("/proc/{}/ns/mnt", thread);
}

std::optional<std::string> read_mount_namespace(pid_t thread, int sender) {
  auto& [reader, paused_until] = reader_state();
  if (uptime() < paused_until) return std::nullopt;
  if (!reader) reader.emplace();
  const int socket = reader->ends.sender.get();
  send_fd(socket, static_cast<std::size_t>(thread), sender);
  char answer[64];
  const ssize_t size = has_message(socket, Deadline::after(kLongestAnswer).poll_timeout())
                           ? recv(socket, answer, sizeof answer, MSG_DONTWAIT)
                           : 0;
  if (size > 1) return std::string(answer, static_cast<std::size_t>(size - 1));
  if (size == 1) return std::nullopt;
  reader.reset();
  paused_until = uptime() + kPauseAfterHang;
  return std::nullopt;
}

void stop_namespace_reader() {
  reader_state().reader.reset();
}

}  // namespace stepmortem
