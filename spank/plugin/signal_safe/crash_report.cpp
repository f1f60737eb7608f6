#include "spank/plugin/signal_safe/crash_report.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/events/event_types.h"
#include "spank/plugin/signal_safe/registers.h"

namespace stepmortem {
namespace {

// Holds every module and frame with the longest path.
char report_buffer[std::size_t{384} << 10];

void describe_signal(const CrashSite& site, JsonLine& line) {
  const siginfo_t& signal = site.signal;
  line.number("signal", signal.si_signo).number("code", signal.si_code);
  if (signal.si_code <= 0) {
    line.number("sender_pid", signal.si_pid).number("sender_uid", signal.si_uid);
  } else if (signal.si_code != SI_KERNEL) {  // A general protection fault has no address.
    line.address("address", reinterpret_cast<std::uintptr_t>(signal.si_addr));
    if (const auto access = faulting_access(site.context); !access.empty()) {
      line.text("access", access);
    }
  }
}

void describe_frame(const RawFrame& frame, const Module* module, JsonLine& line) {
  line.open_object("").address("address", frame.address);
  line.address("offset", frame.address - (module ? module->bias : 0));
  if (module) {
    line.text("module", base_name(module->path)).text("path", module->path);
    line.text("build_id", module->build_id);
  }
  if (frame.is_return_address) line.flag("return_address", true);
  line.close_object();
}

}  // namespace

void write_crash_event(EventWriter& writer, const CrashSite& site) {
  char thread_name[17] = "";
  prctl(PR_GET_NAME, thread_name);
  JsonLine line(report_buffer, sizeof report_buffer);
  writer.begin(line, event::kCrash);
  line.text("process", "slurmstepd").number("pid", getpid());
  line.number("tid", site.thread).text("thread", thread_name).text("phase", site.last_hook);
  describe_signal(site, line);
  describe_registers(site.context, line.open_object("registers"));
  writer.append(line.close_object().finish());
}

void write_stack_event(EventWriter& writer, const RawStack& stack) {
  JsonLine line(report_buffer, sizeof report_buffer);
  writer.begin(line, event::kCrashStack);
  line.number("pid", getpid()).flag("complete", stack.complete).open_array("frames");
  for (std::size_t index = 0; index < stack.count; ++index) {
    const RawFrame& frame = stack.frames[index];
    describe_frame(frame, module_at(stack.map, frame.address), line);
  }
  line.close_array().open_array("modules");
  for (std::size_t index = 0; index < stack.map.count; ++index) {
    const Module& module = stack.map.modules[index];
    line.open_object("").text("path", module.path).text("build_id", module.build_id);
    line.address("start", module.start).address("end", module.end).address("bias", module.bias);
    line.close_object();
  }
  writer.append(line.close_array().finish());
}

}  // namespace stepmortem
