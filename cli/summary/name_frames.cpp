#include "cli/summary/name_frames.h"

#include <map>

#include "common/base/child.h"
#include "common/symbols/module_symbols.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kNamingTimeout{20};

struct Named {
  std::vector<Stack> stacks;
  std::vector<std::string> notes;

  template <typename Key>
  void keys(Key& key) {
    key("stacks", stacks);
    key("notes", notes);
  }
};

class Namer {
 public:
  explicit Namer(const std::string& symbols_dir) {
    if (symbols_dir.empty()) return;
    for (const auto& path : list_files_below(symbols_dir)) {
      const auto module = ModuleSymbols::open(path);
      if (module) given_.emplace(module->build_id(), path);
    }
  }

  Stack name(const Stack& stack, bool is_of_slurm) {
    Stack named;
    for (const auto& frame : stack) {
      const bool is_done =
          frame.inlined || !frame.file.empty() || (!named.empty() && named.back().inlined);
      Stack best = {frame};
      if (!is_done && !frame.is_file_offset && starts_with(frame.path, "/")) {
        for (const auto& module : modules_of(frame, is_of_slurm)) {
          // A stripped file and its debug file may know different things, so the best answer wins.
          Stack pieces = module.name(frame);
          if (worth(pieces.back()) > worth(best.back())) best = std::move(pieces);
        }
      }
      named.insert(named.end(), best.begin(), best.end());
    }
    return named;
  }

  std::vector<std::string> notes;

 private:
  static int worth(const Frame& frame) {
    return frame.function.empty() ? 0 : frame.file.empty() ? 1 : 2;
  }

  const std::vector<ModuleSymbols>& modules_of(const Frame& frame, bool is_of_slurm) {
    const auto [entry, is_new] = modules_.try_emplace(frame.build_id + frame.path);
    if (!is_new) return entry->second;
    const std::string& id = frame.build_id;
    const char* problem = "it has no build-id to check a file against";
    if (id.size() >= 4 && id.find_first_not_of("0123456789abcdef") == id.npos) {
      problem = "the file cannot be read on this machine";
      std::vector<std::string> paths = {
          format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2))};
      if (is_of_slurm) paths.push_back(frame.path);
      for (auto [given, end] = given_.equal_range(id); given != end; ++given)
        paths.push_back(given->second);
      for (const auto& path : paths) {
        auto module = ModuleSymbols::open(path);
        if (module) problem = "the file on this machine is another build";
        if (module && module->build_id() == id) entry->second.push_back(std::move(*module));
      }
    }
    if (entry->second.empty() && is_of_slurm && frame.function.empty()) {
      notes.push_back(format("Frames in {} have no names: {}.", frame.path, problem));
    }
    return entry->second;
  }

  // This maps build-ids to the files below `symbols_dir`.
  std::multimap<std::string, std::string> given_;
  std::map<std::string, std::vector<ModuleSymbols>> modules_;
};

}  // namespace

std::vector<std::string> name_frames(const std::vector<StackToName>& stacks,
                                     const std::string& symbols_dir) {
  if (stacks.empty()) return {};
  const auto name_all = [&] {
    Namer namer(symbols_dir);
    Named named;
    for (const auto& stack : stacks)
      named.stacks.push_back(namer.name(*stack.frames, stack.is_of_slurm));
    named.notes = namer.notes;
    return named;
  };
  // A child does the work, because the files may be on the very file system that has died.
  auto named = run_in_child<Named>(name_all, Deadline::after(kNamingTimeout));
  if (!named) return {format("Frames have no names: reading symbols: {}.", named.error().message)};
  for (std::size_t index = 0; index < named->stacks.size(); ++index)
    *stacks[index].frames = std::move(named->stacks[index]);
  return named->notes;
}

std::vector<StackToName> stacks_to_name(JobStacks& stacks) {
  std::vector<StackToName> wanted;
  for (auto* list : {&stacks.own, &stacks.others}) {
    for (auto& stack : *list) wanted.push_back({&stack.thread.frames, false});
  }
  return wanted;
}

void name_all_frames(Summary& summary, const std::string& symbols_dir) {
  auto stacks = stacks_to_name(summary.stacks);
  for (auto& crash : summary.crashes) {
    stacks.push_back({&crash.thread.frames, crash.of_slurmstepd});
    for (auto& thread : crash.other_threads) stacks.push_back({&thread.frames, true});
  }
  for (auto& note : name_frames(stacks, symbols_dir)) summary.notes.push_back(std::move(note));
}

}  // namespace stepmortem
