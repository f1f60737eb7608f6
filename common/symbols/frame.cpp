#include "common/symbols/frame.h"

#include <algorithm>

#include "common/base/text.h"

namespace stepmortem {

Json to_json(const Stack& stack) {
  Json frames = Json::array();
  for (const auto& frame : stack) {
    Json json = {{"module", base_name(frame.path)},
                 {"offset", format("{:#x}", frame.offset)},
                 {"build_id", frame.build_id}};
    put(json, "path", frame.path);
    put(json, "function", frame.function);
    put(json, "file", frame.file);
    if (frame.line > 0) json["line"] = frame.line;
    if (frame.inlined) json["inlined"] = true;
    if (frame.is_return_address) json["return_address"] = true;
    if (frame.is_file_offset) json["file_offset"] = true;
    frames.push_back(std::move(json));
  }
  return frames;
}

Stack stack_from_json(const Json& frames) {
  Stack stack;
  for (const auto& json : frames) {
    Frame& frame = stack.emplace_back();
    frame.path = text_at(json, "path");
    frame.build_id = text_at(json, "build_id");
    frame.offset = address_at(json, "offset").value_or(0);
    frame.is_return_address = flag_at(json, "return_address").value_or(false);
    frame.is_file_offset = flag_at(json, "file_offset").value_or(false);
    frame.function = text_at(json, "function");
    frame.file = text_at(json, "file");
    frame.line = int_at(json, "line").value_or(0);
    frame.inlined = flag_at(json, "inlined").value_or(false);
  }
  return stack;
}

std::string location_of(const Frame& frame) {
  if (frame.path.empty()) return format("{:#x} (in no module)", frame.offset);
  return format("{}+{:#x}", base_name(frame.path), frame.offset);
}

std::string signature_of(const Stack& stack) {
  std::string signature;
  for (const auto& frame : stack) {
    if (!frame.inlined) signature += format("{}:{} ", frame.build_id, location_of(frame));
  }
  return signature;
}

std::size_t first_telling_frame(const Stack& stack) {
  const auto is_on_the_way = [](const Frame& frame) {
    const auto module = base_name(frame.path);
    const std::string& name = frame.function;
    return starts_with(module, "libc.so") || starts_with(module, "libc-") || name == "abort" ||
           name == "raise" || name == "gsignal" || contains(name, "pthread_kill") ||
           starts_with(name, "__assert");
  };
  const auto found = std::find_if_not(stack.begin(), stack.end(), is_on_the_way);
  return found == stack.end() ? 0 : static_cast<std::size_t>(found - stack.begin());
}

}  // namespace stepmortem
