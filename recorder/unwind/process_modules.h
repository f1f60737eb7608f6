// The files behind a process's addresses. Each is opened only when a frame lies in it, so
// that a library on a dead mount costs only the stacks that pass through it.
#pragma once

#include "common/symbols/frame.h"
#include "common/symbols/module_symbols.h"
#include "recorder/processes/mapped_file.h"

namespace stepmortem {

// The key is the path and build-id. Processes that run the same files can share them.
using SymbolFiles = std::map<std::string, std::optional<ModuleSymbols>>;

class ProcessModules {
 public:
  // `root` is the process's root directory, or empty for the node's.
  ProcessModules(const JobProcess& process, Duration died_at, UniqueFd root);

  Dwfl* session() const { return session_.get(); }
  bool is_code(std::uint64_t address) const { return mapping_at(address) != nullptr; }
  // Makes the address's file known to the session. The error says why that is not possible, and
  // `frame` then holds what can be known without the file.
  Result<void> locate(std::uint64_t address, Frame& frame);
  // Whether the instruction before `return_address` is a direct call, on x86-64, of the function
  // that holds `inside` and has set up a frame pointer by then.
  bool calls_function_at(std::uint64_t return_address, std::uint64_t inside);

  // Returns null if the frame's file could not be read.
  const ModuleSymbols* symbols_of(const Frame& frame, SymbolFiles& symbols) const;
  // The names and the stack are cut to a length that an event can hold.
  Stack with_names(const Stack& stack, SymbolFiles& symbols) const;
  bool was_refused_a_file() const { return was_refused_a_file_; }
  // If this fails, nothing that came from the files can be trusted.
  Result<void> check_for_writes() const;
  // Returns the path of a library that was written to while the process had it loaded, or "".
  std::string find_overwritten_file() const;

 private:
  struct OpenFile {
    UniqueFd fd;
    LastWrite when_opened;
  };
  const Mappings::value_type* mapping_at(std::uint64_t address) const;
  std::string path_to(const MappedFile& file) const;
  Result<UniqueFd> open_file(const Mapping& mapping) const;
  Result<Dwfl_Module*> load(std::uint64_t start, const Mapping& mapping, std::uint64_t address);

  const JobProcess& process_;
  Duration died_at_;
  UniqueFd root_;
  DwflSession session_;
  bool was_refused_a_file_ = false;
  std::map<std::string, OpenFile> files_;  // The key is the path and build-id.
};

}  // namespace stepmortem
