#pragma once

#include "common/symbols/dwfl.h"
#include "common/symbols/frame.h"
#include "spank/recorder/stacks/job_process.h"

namespace stepmortem {

// The files behind a dead process's addresses. Each is opened only when a frame lies in it, so
// that a library on a dead mount costs only the stacks that pass through it.
class ProcessModules {
 public:
  // Needs root's rights, which the rest does not.
  explicit ProcessModules(const JobProcess& process);

  Dwfl* session() const { return session_.get(); }
  bool is_code(std::uint64_t address) const { return mapping_at(address) != nullptr; }
  // Makes the address's file known to the session. The error says why that is not possible, and
  // `frame` then holds what can be known without the file.
  Result<void> locate(std::uint64_t address, Frame& frame);
  Stack with_names(const Stack& stack) const;

 private:
  const Mappings::value_type* mapping_at(std::uint64_t address) const;
  Result<UniqueFd> open_file(const Mapping& mapping) const;
  Result<Dwfl_Module*> load(std::uint64_t start, const Mapping& mapping, std::uint64_t address);

  const JobProcess& process_;
  UniqueFd root_;
  DwflSession session_;
  std::map<std::string, UniqueFd> files_;  // By path and build-id.
};

}  // namespace stepmortem
