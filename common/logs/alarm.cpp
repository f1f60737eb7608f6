#include "common/logs/alarm.h"

#include <re2/re2.h>

#include <string>

namespace stepmortem {
namespace {

// Logs are bytes, and need not be valid UTF-8.
class Words {
 public:
  explicit Words(const std::string& expression) : expression_(expression, RE2::Latin1) {}

  bool are_in(std::string_view text) const {
    return RE2::PartialMatch({text.data(), text.size()}, expression_);
  }
  std::size_t find_in(std::string_view text) const {
    re2::StringPiece found;
    if (!expression_.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &found, 1))
      return text.npos;
    return static_cast<std::size_t>(found.data() - text.data());
  }
  std::string removed_from(std::string_view text) const {
    std::string rest(text);
    RE2::GlobalReplace(&rest, expression_, " ");
    return rest;
  }

 private:
  RE2 expression_;
};

// Python's and Java's types of exception end in the same words.
constexpr const char* kFatalWords =
    R"((?i:\b(?:fatal|panic|unrecoverable|catastrophic|severe error|internal error)\b)|\bCRITICAL\b|)"
    R"(\[[FX]\] |(?i:assert\w* ?fail)|[a-z](?:Error|Exception): |)"
    R"(double free|stack smashing|Segmentation fault|Bus error|Illegal instruction|Floating point exception|\bSIG(?:SEGV|BUS|ILL|FPE|ABRT)\b)";

// VASP draws its heading in large letters.
constexpr const char* kErrorWords =
    R"(\b(?:ERROR|ERR|ABORT|FAILED|FAILURE|SEVERE|EXCEPTION)\b|\w(?:Error|Exception)\(|\[E\] |)"
    R"((?i:\b(?:error|exception)(?:\s?[:!\]#(]| -| in | on | at | from | while | when | occurred| code))|)"
    R"((?m:^\W*(?:Error|Exception|Abort(?:ed|ing)?|Died|Killed|STOP)\b)|EEEEE+ +R|)"
    R"(No such file or directory|Permission denied|Cannot allocate memory|Too many open files|)"
    R"(Operation not permitted|Read-only file system|Invalid argument|(?:Is|Not) a directory|)"
    R"(File (?:too large|exists|name too long)|Argument list too long|Bad file descriptor|)"
    R"(Resource temporarily unavailable|No such device|Address already in use|Connection (?:refused|timed out)|)"
    R"(Network is unreachable|No route to host|Input/output error|Device or resource busy)";

constexpr const char* kComplaintWords =
    R"((?i:\b(?:errors?|fail(?:s|ed|ure|ing)?|cannot|can ?not|unable|(?:could|ca|wo|do|does|did|is|was)n'?t|)"
    R"((?:could|does|do|did|will) not|not (?:found|supported|allowed|permitted|enough|set|defined|available|)"
    R"(installed|recognized|converged|valid|a valid|compatible|responding|exist|specified|implemented)|no (?:such|valid|space|)"
    R"(matching|module|rule|usable|route|licen[cs]es?|convergence)|invalid|illegal|denied|refused|rejected|forbidden|unauthorized|)"
    R"(timed out|missing|mismatch\w*|corrupt\w*|truncated|malformed|incompatible|inconsistent|insufficient|unsupported|)"
    R"(unrecognized|unrecognised|unexpected\w*|undefined|unbound|unreachable|unavailable|unknown (?:option|command|flag|key\w*|arg\w*|host)|)"
    R"(exceed(?:s|ed)|expired|out of (?:memory|range|bounds)|too (?:many|few|large|small|long|big|short)|)"
    R"(abort(?:s|ed|ing)?|crash(?:ed)?|died|killed|terminated|diverge[ds]?|divergence|overflow|deadlock|violation|)"
    R"(must (?:be|have|not|specify|provide)|(?:is|are) required|wrong|incorrect|bad|giving up|division by zero)\b|)"
    R"(\b(?:is|=|:) ?-?nan\b|\bnans? (?:detected|found|in|encountered)\b))";

// These sound alarming, and are results, settings or names: "L2 error: 1.5e-9", "0 failed",
// "-Werror", "src/error_7.c" and "fail_fast=False".
constexpr const char* kHarmlessWords =
    R"((?i:\b(?:0|no|zero|without|num(?:ber)?(?: of)?) (?:\w+ )?(?:errors?|fail\w*|missing)\b|)"
    R"(\b(?:errors?|fail\w*|missing|invalid|bad|killed|aborted)\W{1,3}(?:0|false|true|none|null)(?:$|[\s,;)])|)"
    R"(\b(?:error|divergence)\W+(?:[-+]?\d*\.\d+(?:e[-+]?\d+)?|\d+e[-+]\d+)|)"
    R"(\b(?:standard|std|relative|absolute|squared?|rms|mean|residual|max|average|validation|estimated?) errors?\b|)"
    R"(\berror (?:rate|bars?|estimate|tolerance|correction|handl\w+|file|log)\b|\bnon-?fatal\b|)"
    R"((?:^|\s)--?[\w-]*(?:error|fail)[\w=-]*|[/_.-](?:errors?|fail\w*)\b|\b(?:errors?|fail\w*)[/_.]\w))";

constexpr const char* kMinorLevel =
    R"((?i:warn(?:ing)?s?\b|\bdeprecat|\bretry(?:ing)?\b|\bfalling back\b|\bignor(?:ed|ing)\b|\bskipping\b)|)"
    R"(\b(?:INFO|DEBUG|NOTE|NOTICE|TRACE)\b|(?i:\b(?:info|debug\d?|note):)|\[[WIND]\] |^[WI]\d{4} |: [WI] \w+/)";

// A shell's trace and a traceback quote source code.
constexpr const char* kSourceCode =
    R"(^(?:\++ |raise |except\b|throw |#SBATCH|at [\w.$]+\()|\braise \w+\(|\^\^\^)";

// The TCP transports of Open MPI and UCX complain when a peer is gone.
constexpr const char* kClosingLines =
    R"(^(?:(?:srun|salloc|slurm\w*(?:-\S+)?): )?(?:error: )?(?:\*\*\* (?:JOB|STEP) |stepmortem:|Detected \d|)"
    R"(\S+: tasks? [\d,-]+: )|^(?:srun|salloc): (?:Job step aborted|Terminating|Force Term|launch/slurm|)"
    R"(Relinquishing|Job allocation|job \d+ |forcing job|First task|StepId=|got SIG)|)"
    R"(^Error: Connection (?:refused|reset by peer) \(\d+\)$|)"
    R"(UCX ERROR (?:.*: (?:Connection (?:refused|reset by peer)|Broken pipe)|try to increase "net\.core)|)"
    R"(torch[./]distributed[./]elastic|ChildFailedError|MPI_ERRORS_ARE_FATAL|^Error termination\. Backtrace|)"
    R"(PMIX ERROR: (?:PMIX_ERR_)?UNREACH|Primary job terminated normally|the job has been aborted|)"
    R"(the job to be terminated|invoking MPI_ABORT causes|^During handling of the above|)"
    R"(^MPICH ERROR \[Rank|sent help message|to see all help / error|^error_file:|End of error message)";

const Words& alarming_words() {
  static const Words any(std::string(kFatalWords) + '|' + kErrorWords + '|' + kComplaintWords);
  return any;
}

}  // namespace

Alarm alarm_of(std::string_view text) {
  if (!alarming_words().are_in(text)) return Alarm::kNone;
  static const Words fatal(kFatalWords), error(kErrorWords), complaint(kComplaintWords),
      harmless(kHarmlessWords), minor(kMinorLevel), source(kSourceCode);
  if (source.are_in(text) || is_closing_line(text)) return Alarm::kNone;
  const std::string rest = harmless.removed_from(text);
  const std::size_t named_at = std::min(fatal.find_in(rest), error.find_in(rest));
  if (named_at == text.npos && !complaint.are_in(rest)) return Alarm::kNone;
  // The level comes first in a line, so "ERROR: too many warnings" is an error.
  if (minor.find_in(rest) < named_at) return Alarm::kFaint;
  if (named_at == text.npos) return Alarm::kComplaint;
  return fatal.are_in(rest) ? Alarm::kFatal : Alarm::kError;
}

std::size_t find_alarming_word(std::string_view lines) {
  return alarming_words().find_in(lines);
}

bool is_closing_line(std::string_view text) {
  static const Words closing(kClosingLines);
  return closing.are_in(text);
}

bool says_something_is_missing(std::string_view text) {
  static const Words missing(
      R"((?i)no such file|not ?found|no module named|does(?: not|n't) exist|ImportError|)"
      R"((?:cannot|can't|could not|couldn't|unable to|failed to) (?:open|find|locate|stat|access|load|read))");
  return missing.are_in(text);
}

bool says_something_is_out_of_reach(std::string_view text) {
  static const Words out_of_reach(
      R"((?i)connection (?:refused|timed out|reset|closed|aborted|error|failed)|no route to host|unreachable|)"
      R"((?:cannot|can't|could not|couldn't|unable to|failed to) (?:connect|contact|reach|resolve host)|)"
      R"(name resolution|name or service not known|max retries exceeded|service unavailable|bad gateway|)"
      R"(input/output error|i/o error|read-only file system|no such device|transport endpoint|)"
      R"(error (?:while )?writing|write (?:error|failed)|failed to write|HDF error|HDF5-DIAG|MPI_File_|)"
      R"(licen[cs]e (?:server|manager|checkout|error)|no licen[cs]es?\b)");
  static const Words own_mistake("No such file or directory|Permission denied|Is a directory");
  return out_of_reach.are_in(text) && !own_mistake.are_in(text);
}

}  // namespace stepmortem
