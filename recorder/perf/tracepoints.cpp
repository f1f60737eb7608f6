#include "recorder/perf/tracepoints.h"

#include <sched.h>
#include <sys/mount.h>

#include "common/base/text.h"
#include "recorder/loop/rights.h"

namespace stepmortem {
namespace {

constexpr const char* kTracefs = "/sys/kernel/tracing";

// Returns the three tracepoints' format files, one after the other.
Result<std::string> read_formats(const std::string& root) {
  std::string formats;
  for (const char* event :
       {"signal/signal_deliver", "signal/signal_generate", "sched/sched_process_exec"}) {
    const auto text = read_file(format("{}/events/{}/format", root, event), 1 << 16);
    if (!text) return text.error();
    formats += *text;
  }
  return formats;
}

Result<std::string> read_formats_from_own_mount() {
  if (unshare(CLONE_NEWNS) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("tracefs", kTracefs, "tracefs", 0, nullptr) != 0) {
    return errno_error("mount", "tracefs");
  }
  return read_formats(kTracefs);
}

// The number after `label`, at the first place where that follows `start`.
std::optional<std::uint16_t> number_after(std::string_view text, std::string_view start,
                                          std::string_view label) {
  const auto at = text.find(label, text.find(start));
  if (at == text.npos) return std::nullopt;
  text.remove_prefix(at + label.size());
  return parse_integer<std::uint16_t>(trim(text.substr(0, text.find_first_of(";\n"))));
}

}  // namespace

Result<Tracepoints> find_tracepoints() {
  auto formats = read_formats(kTracefs);
  if (!formats) formats = read_formats("/sys/kernel/debug/tracing");
  if (!formats) {
    Child child({"the child process", std::chrono::seconds(5),
                 as_root<std::string>(read_formats_from_own_mount)});
    const auto done = child.wait();
    formats = done ? decode_answer<std::string>(child.output()) : done.error();
  }
  if (!formats) return formats.error();
  const auto deliver = number_after(*formats, "name: signal_deliver", "ID:");
  const auto exec = number_after(*formats, "name: sched_process_exec", "ID:");
  const auto signal = number_after(*formats, " sig;", "offset:");
  const auto code = number_after(*formats, " code;", "offset:");
  const auto handler = number_after(*formats, " sa_handler;", "offset:");
  const auto generate = number_after(*formats, "name: signal_generate", "ID:");
  const auto target = number_after(*formats, " pid;", "offset:");
  if (!generate || !target || !deliver || !exec || !signal || !code || !handler) {
    return Error{"the tracepoints of signals have a format that is not known"};
  }
  return Tracepoints{*deliver, *exec, *signal, *code, *handler, *generate, *target};
}

}  // namespace stepmortem
