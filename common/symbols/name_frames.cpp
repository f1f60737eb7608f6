#include "common/symbols/name_frames.h"

#include <map>

#include "common/base/child.h"
#include "common/base/text.h"
#include "common/symbols/module_symbols.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kNamingTimeout{20};

Result<ModuleSymbols> find_symbols(const Frame& frame) {
  if (frame.build_id.size() < 4) return Error{"it has no build-id to check a file against"};
  auto installed = ModuleSymbols::open(frame.path);
  if (installed && installed->build_id() == frame.build_id) return std::move(*installed);
  auto debug = ModuleSymbols::open(format("/usr/lib/debug/.build-id/{}/{}.debug",
                                          frame.build_id.substr(0, 2), frame.build_id.substr(2)));
  if (debug && debug->build_id() == frame.build_id) return std::move(*debug);
  return Error{installed ? "the file on this machine is another build"
                         : "the file cannot be read on this machine"};
}

Json name_in_this_process(const std::vector<Stack*>& stacks) {
  std::map<std::string, Result<ModuleSymbols>> modules;
  Json answer = {{"stacks", Json::array()}, {"notes", Json::array()}};
  const auto name = [&](const Frame& frame) -> Stack {
    if (!starts_with(frame.path, "/") || !frame.function.empty()) return {frame};
    auto module = modules.find(frame.build_id + frame.path);
    if (module == modules.end()) {
      module = modules.emplace(frame.build_id + frame.path, find_symbols(frame)).first;
      if (!module->second) {
        answer["notes"].push_back(
            format("Frames in {} have no names: {}.", frame.path, module->second.error().message));
      }
    }
    return module->second ? module->second->name(frame) : Stack{frame};
  };
  for (const Stack* stack : stacks) {
    Stack named;
    for (const auto& frame : *stack) {
      for (auto& piece : name(frame)) named.push_back(std::move(piece));
    }
    answer["stacks"].push_back(to_json(named));
  }
  return answer;
}

}  // namespace

std::vector<std::string> name_frames(const std::vector<Stack*>& stacks) {
  if (stacks.empty()) return {};
  // Modules may lie on the shared file system whose death is being looked into.
  const auto text = run_in_child([&] { return to_line(name_in_this_process(stacks)); },
                                 Deadline::after(kNamingTimeout));
  if (!text) return {format("Frames have no names: reading symbols: {}.", text.error().message)};
  const Json answer = parse_object(*text);
  const Json& named = array_at(answer, "stacks");
  for (std::size_t index = 0; index < named.size(); ++index) {
    *stacks[index] = stack_from_json(named[index]);
  }
  return texts_at(answer, "notes");
}

}  // namespace stepmortem
