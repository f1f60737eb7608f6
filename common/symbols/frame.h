#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/json.h"

namespace stepmortem {

struct Frame {
  std::string path;  // Of the module. Empty if the address lay in none.
  std::string build_id;
  std::uint64_t offset = 0;  // The address within the ELF file, as addr2line takes it.
  // A return address follows its call, so it is named by the byte before it.
  bool is_return_address = false;
  // The file could not be read, so `offset` is a place in it, by which nothing may be named.
  bool is_file_offset = false;

  // Filled by name_frames, where symbols allow.
  std::string function;
  std::string file;
  int line = 0;
  bool inlined = false;  // Into the next frame, which has the same offset.
};

using Stack = std::vector<Frame>;

Json to_json(const Stack& stack);
Stack stack_from_json(const Json& frames);

// "libslurmfull.so+0x179ed8".
std::string location_of(const Frame& frame);

// Equal for equal stacks, whether or not they have names.
std::string signature_of(const Stack& stack);

// The first frame that is not the C library's way to a signal, such as abort or raise.
std::size_t first_telling_frame(const Stack& stack);

}  // namespace stepmortem
