// Defines stacks as they are stored in events and compared.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/text.h"

namespace stepmortem {

struct Frame {
  std::string path;  // This is the module's path. It is empty if the address was in no module.
  std::string build_id;
  std::uint64_t offset = 0;  // This is the address within the ELF file, as addr2line takes it.
  // A return address follows its call, so it is named by the byte before it.
  bool is_return_address = false;
  // The file could not be read, so `offset` is only a position in the file, and must not be used to
  // look up a name.
  bool is_file_offset = false;

  // name_frames fills these in if it finds symbols.
  std::string function;
  std::string file;
  int line = 0;
  bool inlined = false;  // It was inlined into the next frame, which has the same offset.

  template <typename Key>
  void keys(Key& key) {
    key.if_set("path", path);
    key("build_id", build_id);
    auto hex = format("{:#x}", offset);
    key("offset", hex);
    if constexpr (Key::kReads) offset = parse_integer<std::uint64_t>(hex, 16).value_or(0);
    if constexpr (!Key::kReads) key("module", base_name(path));
    key.if_set("return_address", is_return_address);
    key.if_set("file_offset", is_file_offset);
    key.if_set("function", function);
    key.if_set("file", file);
    key.if_set("line", line);
    key.if_set("inlined", inlined);
  }
};

using Stack = std::vector<Frame>;

struct ThreadStack {
  int tid = 0;  // It is 0 in a stack that stands for several crashes.
  std::string name;
  Stack frames;
  bool complete = false;
  std::string why_cut;

  template <typename Key>
  void keys(Key& key) {
    key.if_set("tid", tid);
    key.if_set("name", name);
    key("frames", frames);
    key("complete", complete);
    key.if_set("problem", why_cut);
  }
};

// This frame stands for a caller that the stack does not show.
Frame gap_frame();
bool is_gap(const Frame& frame);

// Returns a text such as "libslurmfull.so+0x179ed8".
std::string location_of(const Frame& frame);
// Returns a text such as "solver.c:12", or the location if the frame has no source line.
std::string place_of(const Frame& frame);

// Equal stacks have the same signature, whether or not their frames have names.
std::string signature_of(const Stack& stack);

// Returns whether the frame is in the C library, as abort and raise are.
bool is_on_way_to_signal(const Frame& frame);
// Returns the index of the first frame outside the C library, or 0 if there is none.
std::size_t first_telling_frame(const Stack& stack);

}  // namespace stepmortem
