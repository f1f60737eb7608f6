#include "recorder/crashes/unwind_crash.h"

#include "common/base/checksum.h"
#include "common/base/text.h"
#include "recorder/processes/namespaces.h"

namespace stepmortem {
namespace {

// A handler that prints a trace and raises the signal again takes no longer.
constexpr std::chrono::seconds kLongestHandler{10};

void unwind_and_answer(const UnwindRequest& request, Unwinder& unwinder,
                       const Reply<event::TaskStack>& reply) {
  ThreadStack unwound = unwinder.unwind(request.fatal);
  const SignalSample& first = first_delivery(request.process, request.fatal);
  if (&first != &request.fatal && !unwound.complete) unwound = unwinder.unwind(first);
  const auto id = format("{:08x}", checksum(signature_of(unwound.frames)));
  std::string overwritten;
  const auto answer = [&] {
    const auto whole = unwinder.modules().check_for_writes();
    reply(whole ? Result(event::TaskStack{id, unwound, overwritten}) : whole.error());
  };
  answer();
  if (request.known_stacks.count(id) > 0) return;
  SymbolFiles symbols;
  unwound.frames = unwinder.modules().with_names(unwound.frames, symbols);
  answer();
  // This comes last, because it asks the server of each library that the process had.
  overwritten = unwinder.modules().find_overwritten_file();
  if (!overwritten.empty()) answer();
}

}  // namespace

const SignalSample& first_delivery(const JobProcess& process, const SignalSample& fatal) {
  const SignalSample* handled = process.handled.get();
  const bool led_here = handled && handled->registers && handled->tid == fatal.tid &&
                        fatal.code <= 0 && fatal.time - handled->time < kLongestHandler;
  return led_here ? *handled : fatal;
}

std::unique_ptr<Unwinder> open_unwinder(const JobProcess& process, const SignalSample& fatal,
                                        const SharedFd& mount_namespace) {
  auto root = mount_namespace ? open_root_of_caught_namespace(mount_namespace->get()) : UniqueFd();
  return std::make_unique<Unwinder>(process, fatal.time, std::move(root));
}

void unwind_crash(const UnwindRequest& request, Unwinder& unwinder, const UserFork& fork,
                  const Reply<event::TaskStack>& reply) {
  unwind_and_answer(request, unwinder, reply);
  if (unwinder.modules().was_refused_a_file())
    fork.as_job_user_in_full([&] { unwind_and_answer(request, unwinder, reply); });
}

}  // namespace stepmortem
