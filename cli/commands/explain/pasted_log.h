// Undoes what mail programs, rsyslog and `journalctl -o json` do to a log's lines. Only `explain`
// needs it: the daemons read logs where they are written.
#pragma once

#include "common/logs/input/log_scanner.h"

namespace stepmortem {

class PastedLog final : public LineMender {
 public:
  void add(std::string_view raw, LineReader& reader) override;
  void flush(LineReader& reader) override;

 private:
  void add_unfolded(std::string_view text, bool was_joined, LineReader& reader);

  std::string before_soft_break_;
  bool is_mail_ = false;
};

}  // namespace stepmortem
