#include "cli/input/name_crashes.h"

#include "common/symbols/name_frames.h"

namespace stepmortem {

void name_crash_frames(Summary& summary, const std::string& symbols_dir) {
  std::vector<StackToName> stacks;
  for (auto& crash : summary.crashes) {
    stacks.push_back({&crash.thread.frames, crash.of_slurmstepd});
    for (auto& thread : crash.other_threads) stacks.push_back({&thread.frames, true});
  }
  for (auto& note : name_frames(stacks, symbols_dir)) summary.notes.push_back(std::move(note));
}

}  // namespace stepmortem
