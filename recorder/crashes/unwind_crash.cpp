#include "recorder/crashes/unwind_crash.h"

#include "common/base/checksum.h"
#include "common/base/child.h"
#include "common/base/text.h"
#include "common/events/recorder_events.h"
#include "recorder/processes/namespaces.h"
#include "recorder/unwind/unwinder.h"

namespace stepmortem {
namespace {

// A handler that prints a trace and raises the signal again takes no longer.
constexpr std::chrono::seconds kLongestHandler{10};

void unwind_and_answer(const UnwindRequest& request, Unwinder& unwinder, int output) {
  ThreadStack unwound = unwinder.unwind(request.fatal);
  const SignalSample& first = first_delivery(request.process, request.fatal);
  if (&first != &request.fatal && !unwound.complete) unwound = unwinder.unwind(first);
  const auto id = format("{:08x}", checksum(signature_of(unwound.frames)));
  const auto answer = [&] {
    const auto whole = unwinder.modules().check_for_writes();
    write_all(output, encode_answer(whole ? Result(event::TaskStack{id, unwound}) : whole.error()));
  };
  answer();
  if (request.known_stacks.count(id) > 0) return;
  SymbolFiles symbols;
  unwound.frames = unwinder.modules().with_names(unwound.frames, symbols);
  answer();
}

}  // namespace

const SignalSample& first_delivery(const JobProcess& process, const SignalSample& fatal) {
  const SignalSample* handled = process.handled.get();
  const bool led_here = handled && handled->registers && handled->tid == fatal.tid &&
                        fatal.code <= 0 && fatal.time - handled->time < kLongestHandler;
  return led_here ? *handled : fatal;
}

void unwind_sample(const UnwindRequest& request, int output) {
  UniqueFd root;
  if (request.mount_namespace) root = open_root_of_caught_namespace(request.mount_namespace->get());
  Unwinder unwinder(request.process, request.fatal.time, std::move(root));
  const auto rights = UserRights::take(request.user);
  if (!rights) {
    write_all(output, encode_answer<event::TaskStack>(rights.error()));
    return;
  }
  unwind_and_answer(request, unwinder, output);
  if (unwinder.modules().was_refused_a_file())
    rights->run_as_user([&] { unwind_and_answer(request, unwinder, output); });
}

}  // namespace stepmortem
