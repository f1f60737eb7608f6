// Feeds bytes to the log engine as a log and as a file of site rules.
#include "cli/commands/explain/pasted_log.h"
#include "cli/files/text_stream.h"
#include "common/logs/input/log_scanner.h"
#include "common/logs/report.h"
#include "tests/fuzz/fuzz.h"

namespace stepmortem {
namespace {

std::string explain_in_pieces(const Catalogue& catalogue, std::string_view log, std::size_t size) {
  Tally tally(catalogue);
  LogScanner scanner(catalogue, Writer::kAny, tally.sink(), decode_log_line);
  ByteStream bytes([&]() -> Result<std::string_view> {
    return std::exchange(log, log.substr(std::min(size, log.size()))).substr(0, size);
  });
  TextStream text(bytes, "log");
  for (auto block = text.next(); !block.empty(); block = text.next()) scanner.feed(block);
  scanner.finish();
  return to_line(to_json(to_findings(tally.take_groups())));
}

}  // namespace

void fuzz(std::string_view input) {
  static const auto builtin = Catalogue::load("");
  if (!builtin) std::abort();
  if (starts_with(input, "[rule") || starts_with(input, "[kind") || starts_with(input, "[parts")) {
    const auto site = Catalogue::build({}, {"site", input});
    if (site) explain_in_pieces(*site, input, input.size());
    if (!site && !starts_with(site.error().message, "site:")) std::abort();
    return;
  }
  // How the bytes arrive must not matter.
  if (explain_in_pieces(*builtin, input, input.size()) != explain_in_pieces(*builtin, input, 7)) {
    std::abort();
  }
}

}  // namespace stepmortem
