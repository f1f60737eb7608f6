#include "healthcheck/state/gate_note.h"

#include <unistd.h>

#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/process.h"
#include "common/base/trusted_directory.h"
#include "common/config/folders.h"

namespace stepmortem {
namespace {

// The second path is used when RunDir is full. It survives a reboot, so its name has the boot id.
std::array<std::string, 2> gate_note_paths(const Config& config) {
  const auto name = fabric_state_name(config, "gate");
  return {format("{}/{}.json", config.run_dir, name),
          format("{}/{}.{}.json", state_directory(config), name, boot_id())};
}

}  // namespace

std::optional<GateNote> read_gate_note(const Config& config) {
  for (const auto& path : gate_note_paths(config)) {
    const auto text = read_file(path, 1 << 16);
    if (text && check_trusted_directory(folder_of(path)))
      return read_json<GateNote>(parse_object(*text));
  }
  return std::nullopt;
}

Result<void> write_gate_note(const Config& config, const GateNote& note) {
  const auto [primary, fallback] = gate_note_paths(config);
  const auto text = to_line(to_json(note));
  if (make_run_folder(config) && replace_file(primary, text, 0640)) return {};
  const auto folder = make_state_folder(config);
  auto written = folder ? replace_file(fallback, text, 0640) : folder.error();
  if (written && check_trusted_directory(config.run_dir)) unlink(primary.c_str());
  return written;
}

bool adopt_gate_note(const Config& config, DrainState& state, DrainHistory& history) {
  const auto note = read_gate_note(config);
  if (!note) return false;
  state.no_drain_until = {};
  if (note->may_yet_drain) state.unsure_until = uptime() + kLateUpdateWindow;
  if (!note->history) return true;
  history = *note->history;
  state.drained_at = note->at;
  state.within_budget = false;
  state.clean_since.reset();
  return true;
}

void remove_gate_note(const Config& config) {
  for (const auto& path : gate_note_paths(config)) {
    if (check_trusted_directory(folder_of(path))) unlink(path.c_str());
  }
}

}  // namespace stepmortem
