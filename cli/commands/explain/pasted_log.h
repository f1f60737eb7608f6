// Undoes what rsyslog and `journalctl -o json` do to a log's lines. Only `explain` needs this,
// because the daemons read each log where it is written.
#pragma once

#include "common/logs/input/line_reader.h"

namespace stepmortem {

// This is a LineDecoder for LogScanner. For example, it turns "Call Trace:#012 a+0x1/0x2" into two
// lines. It passes on unchanged a line that is neither JSON nor has such escapes.
void decode_log_line(std::string_view raw, LineReader& reader);

}  // namespace stepmortem
