// Judges a line by how it sounds, for want of a rule that knows what it means. Half of all harmless
// logs have lines that sound like errors, so nothing here may blame the site or drain a node.
#pragma once

#include <string_view>

namespace stepmortem {

// This says how surely a line reports that something went wrong.
enum class Alarm {
  kNone,
  kFaint,      // It complains, but calls itself a warning, or only says that something else failed.
  kComplaint,  // "cannot open in.dat", "Loss is nan"
  kError,      // "ERROR: no mesh", or the text of an errno
  kFatal,      // "fatal error in bracketing"
};

// `text` is a message without its prefix.
Alarm alarm_of(std::string_view text);

// Returns the position of the first word that can raise an alarm, or npos. It is much faster than
// alarm_of() on each line.
std::size_t find_alarming_word(std::string_view lines);

// Slurm, a launcher and stepmortem itself print these lines after any failure.
bool is_closing_line(std::string_view text);

// Whether the error is that a file, a command or a module is not there. An earlier error often
// explains that.
bool says_something_is_missing(std::string_view text);

// Whether the error is about a server, the network, a device or a write that failed, so that the
// site may be at fault.
bool says_something_is_out_of_reach(std::string_view text);
constexpr const char* kCheckWhatIsOutOfReach =
    "Check from the node whether that server, file system or device works, and its name.";

}  // namespace stepmortem
