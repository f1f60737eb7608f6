#include "common/logs/error_lines.h"

#include "common/base/secrets.h"
#include "common/base/text.h"
#include "common/logs/catalogue/pattern.h"
#include "common/logs/input/blanks.h"
#include "common/logs/input/control_filter.h"
#include "common/logs/input/prefix.h"

namespace stepmortem {
namespace {

constexpr std::size_t kLongestQuote = 160;
constexpr std::size_t kLongestLine = 2048;

constexpr std::string_view kError =
    R"(\b(?:ERROR|FATAL|PANIC|CRITICAL)\b|\w(?:Error|Exception):|(?i:\b(?:error|fatal|panic)(?:[:!\]]| -))|)"
    R"(^\W*(?:Error|Fatal|Exception|Abort(?:ed|ing)?)\b)";

// Slurm's and the launchers' lines only say that something failed, as do the TCP transports of Open
// MPI and UCX when a peer is gone. A solver prints its "error: 1e-9".
constexpr std::string_view kNoError =
    R"(^(?:srun|salloc|sbatch|slurm\w*(?:-\S+)?|error|stepmortem): (?:error|\*\*\*|stepmortem|Detected|execve)|)"
    R"(^Error: Connection (?:refused|reset by peer) \(\d+\)$|)"
    R"(UCX ERROR (?:.*: (?:Connection (?:refused|reset by peer)|Broken pipe)|try to increase "net\.core)|)"
    R"(torch[./]distributed[./]elastic|ChildFailedError|MPI_ERRORS_ARE_FATAL|^Error termination|PMIX ERROR|^raise |^except |)"
    R"((?i:\bwarning\b|\bno errors?\b|error\W+[-+]?\d[\d.]*(?:e[-+]?\d+)?(?:$|[\s,;%])))";

bool holds(const Result<Pattern>& pattern, std::string_view text) {
  Fields unused;
  return pattern && pattern->find(text, text.size(), unused);
}

}  // namespace

std::optional<ErrorLine> find_last_error_line(std::string_view output, const Catalogue& catalogue) {
  const auto error = Pattern::parse(kError, {});
  const auto no_error = Pattern::parse(kNoError, {});
  const auto lines = split(output, '\n');
  std::string following;
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    // A progress bar may share the line.
    const auto raw = trim(*line).substr(trim(*line).rfind('\r') + 1).substr(0, kLongestLine);
    auto text = split_prefix(squeeze_blanks(ControlFilter().clean(raw))).text;
    if (holds(error, text) && !holds(no_error, text) &&
        !catalogue.match(text, {Writer::kProgram, text.size(), false})) {
      if (ends_with(text, ":"))
        (text += ' ') += following;  // GROMACS gives the reason on the next line.
      const auto end = static_cast<std::size_t>(line->data() - output.data()) + line->size() + 1;
      return ErrorLine{cut_at_word(mask_secrets(trim(text)), kLongestQuote),
                       std::min(end, output.size())};
    }
    following = std::move(text);
  }
  return std::nullopt;
}

}  // namespace stepmortem
