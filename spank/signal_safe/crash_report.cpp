#include "spank/signal_safe/crash_report.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "common/events/plugin_events.h"
#include "spank/signal_safe/registers.h"

namespace stepmortem {
namespace {

// This is large enough for every module and frame, each with the longest path.
char report_buffer[std::size_t{384} << 10];

// Writes the same keys as a Frame, which cannot be used here because it allocates.
void describe_frame(const RawFrame& frame, const Module* module, JsonLine& line) {
  line.open("", "{").address("address", frame.address);
  line.address("offset", frame.address - (module ? module->bias : 0));
  if (module) {
    line.text("module", base_name(module->path)).text("path", module->path);
    line.text("build_id", module->build_id);
  }
  line.if_set("return_address", frame.is_return_address);
  line.close("}");
}

}  // namespace

void write_crash_event(EventWriter& writer, const CrashSite& site) {
  char thread_name[17] = "";
  prctl(PR_GET_NAME, thread_name);
  const auto registers = [&](JsonLine& line, std::string_view key) {
    describe_registers(site.context, line.open(key, "{"));
    line.close("}");
  };
  event::CrashOf<std::string_view, decltype(registers)> crash{registers, "slurmstepd", thread_name,
                                                              site.last_hook};
  const siginfo_t& signal = site.signal;
  crash.pid = getpid();
  crash.tid = site.thread;
  crash.signal = signal.si_signo;
  crash.code = signal.si_code;
  HexDigits address;
  if (signal.si_code <= 0) {
    crash.sender_pid = signal.si_pid;
    crash.sender_uid = signal.si_uid;
  } else if (signal.si_code != SI_KERNEL) {  // A general protection fault has no address.
    crash.address = spell_address(reinterpret_cast<std::uintptr_t>(signal.si_addr), address);
    crash.access = faulting_access(site.context);
  }
  writer.write_through({report_buffer, sizeof report_buffer}, crash);
}

void write_stack_event(EventWriter& writer, const RawStack& stack) {
  const auto frames = [&](JsonLine& line, std::string_view key) {
    line.open(key, "[");
    for (std::size_t index = 0; index < stack.count; ++index)
      describe_frame(stack.frames[index], module_at(stack.map, stack.frames[index].address), line);
    line.close("]");
  };
  const auto modules = [&](JsonLine& line, std::string_view key) {
    line.open(key, "[");
    for (std::size_t index = 0; index < stack.map.count; ++index) {
      const Module& module = stack.map.modules[index];
      line.open("", "{").text("path", module.path).text("build_id", module.build_id);
      line.address("start", module.start).address("end", module.end).address("bias", module.bias);
      line.close("}");
    }
    line.close("]");
  };
  using CrashStack = event::CrashStackOf<decltype(frames), decltype(modules)>;
  writer.write_through({report_buffer, sizeof report_buffer},
                       CrashStack{frames, modules, getpid(), stack.complete});
}

}  // namespace stepmortem
