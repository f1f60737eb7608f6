#include "cli/output/crash_text.h"

#include <algorithm>
#include <map>

#include "cli/output/stack_text.h"
#include "common/base/hostlist.h"
#include "common/symbols/folding.h"

namespace stepmortem {
namespace {

void add_vendor_details(const Crash& crash, Page& page) {
  std::vector<std::string> row;
  for (const auto& [name, value] : crash.registers) {
    row.push_back(format("{:>6} {:<18}", name, value));
    if (row.size() == 3) page.add(join(std::exchange(row, {}), " "));
  }
  if (!row.empty()) page.add(join(row, " "));

  for (const auto& thread : crash.other_threads) {
    page.add(format("Thread {} ({}):", thread.tid, thread.name));
    add_frames(thread, 0, page);
  }
  add_build_ids(crash, page);
}

}  // namespace

void add_build_ids(const Crash& crash, Page& page) {
  std::map<std::string, std::string> build_ids;
  for (const auto& frame : crash.thread.frames) build_ids[frame.path] = frame.build_id;
  for (const auto& thread : crash.other_threads) {
    for (const auto& frame : thread.frames) build_ids[frame.path] = frame.build_id;
  }
  build_ids.erase("");
  if (!build_ids.empty()) page.add(format("Build-ids in {}:", crash.process));
  for (const auto& [path, id] : build_ids)
    page.add(format("  {:<40}  {}", id.empty() ? "none" : id, path));
}

void add_crash(const Crash& crash, Page& page) {
  constexpr std::size_t kLongestList = 60;
  page.add(format("{} on {}, step {}{}: {}{}", crash.process,
                  page.list(compress_hostlist(crash.nodes), kLongestList),
                  page.list(describe_steps(crash.steps), kLongestList),
                  crash.ranks.empty()
                      ? ""
                      : ", rank " + page.list(compress_numbers(crash.ranks), kLongestList),
                  describe_signal(crash), crash.count > 1 ? format(", {} times", crash.count) : ""),
           Page::kStrong);
  page.add(
      format("  {} of pid {} on {} at {}{}",
             crash.thread.tid == crash.pid ? "Main thread" : format("Thread {}", crash.thread.tid),
             crash.pid, crash.sample_node, format_time(crash.time),
             crash.phase.empty() ? "" : "; last SPANK hook: " + crash.phase));
  if (!crash.abort_message.empty()) page.add("  glibc: " + crash.abort_message);
  if (!crash.assertion.empty()) page.add("  " + crash.assertion);
  add_frames(crash.thread, fold_crash(crash.thread.frames), page);
  if (!crash.why_no_threads.empty()) page.add(format("  Other threads: {}.", crash.why_no_threads));
  if (page.full()) return add_vendor_details(crash, page);
  if (!crash.other_threads.empty()) {
    page.add(format("  ... {} (--full)", count_of(crash.other_threads.size(), "other thread")));
  }
}

}  // namespace stepmortem
