#include "cli/commands/commands.h"
#include "cli/commands/explain/crash_site.h"
#include "cli/commands/explain/pasted_log.h"
#include "cli/files/input_file.h"
#include "common/base/console.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/findings/causal_rank.h"
#include "common/logs/input/log_scanner.h"
#include "common/logs/report.h"

namespace stepmortem {
namespace {

constexpr Duration kTimeForSymbols = std::chrono::seconds(60);
constexpr std::size_t kFramesShown = 12;
constexpr std::size_t kFindingsShownPerKind = 10;
constexpr std::size_t kFilesShown = 3;
constexpr std::size_t kMostQuotes = 6, kMostQuotesBesideCause = 3;
// A program's last words are often its reason to stop, so the end of a log is parsed in full.
constexpr std::size_t kEndOfLogBytes = std::size_t{64} << 10;

struct ExplainResult {
  std::vector<Finding> findings;
  ErrorLines error_lines;
  std::vector<std::string> notices;
  bool is_complete = true;
  bool has_read_text = false;

  void fail(const std::string& cause) {
    notices.push_back(cause);
    is_complete = false;
  }
};

void scan_to_end(TextStream& text, LogScanner& scanner) {
  std::string end;
  for (auto block = text.next(); !block.empty(); block = text.next()) {
    if (block.size() >= kEndOfLogBytes || end.size() >= 2 * kEndOfLogBytes) {
      const std::size_t fed = block.size() - std::min(block.size(), kEndOfLogBytes);
      scanner.feed(end);
      scanner.feed(block.substr(0, fed));
      end.clear();
      block.remove_prefix(fed);
    }
    end += block;
  }
  scanner.read_in_full();
  scanner.feed(end);
  scanner.finish();
}

// Returns false if the file is empty. `name` is empty if it is the only one.
bool read_log(const Catalogue& catalogue, const UnpackedFile& file, TextStream& text,
              const std::string& name, Tally& tally, ExplainResult& result) {
  bool has_events = false;
  const auto take = [&](LogEvent&& event) {
    has_events = true;
    tally.add(std::move(event), name);
  };
  LogScanner scanner(catalogue, Writer::kAny, take, decode_log_line);
  scanner.consult(tally);
  result.error_lines.begin_log(name);
  scanner.quote_into(result.error_lines);
  scan_to_end(text, scanner);
  if (text.is_blank()) return false;
  if (text.looks_binary() && !has_events) {
    result.fail(format("cannot read {}: it is neither text nor in a known compression", file.name));
    return true;
  }
  result.has_read_text = true;
  if (!scanner.notice().empty())
    result.notices.push_back(format("{}: {}", file.name, scanner.notice()));
  return true;
}

// If the log shows a cause, the ranks that waited or were killed are not to blame.
void tie_victims_to_cause(std::vector<Finding>& findings) {
  if (findings.empty() || is_aftermath(findings[0]) ||
      causal_rank_of(findings[0]) >= CausalRank::kVictim)
    return;
  for (auto& finding : findings) {
    if (!is_aftermath(finding)) continue;
    finding.blame = Blame::kNone;
    finding.next = format("Nothing: it follows from {}.", findings[0].kind);
    finding.fields["follows"] = findings[0].kind;
  }
}

// A log has no witness but itself, so a message that carries its cause has that cause's blame.
void take_over_blame_of_causes(std::vector<Finding>& findings) {
  for (auto& finding : findings)
    finding.blame =
        parse_name<Blame>(text_at(finding.fields, "because_blame")).value_or(finding.blame);
}

bool has_cause(const std::vector<Finding>& findings) {
  return !findings.empty() && causal_rank_of(findings.front()) <= CausalRank::kOwnError;
}

void add_quotes(ExplainResult& result) {
  auto lines = result.error_lines.take();
  const bool is_explained = has_cause(result.findings);
  erase_if(lines, [&](const ErrorLine& one) {
    const auto carries_it = [&](const Finding& finding) {
      return text_at(finding.fields, "because") == as_quote(one.line.text);
    };
    return (is_explained && one.alarm == Alarm::kFaint) || any_of(result.findings, carries_it);
  });
  for (const auto& line :
       choose_likeliest(std::move(lines), is_explained ? kMostQuotesBesideCause : kMostQuotes))
    result.findings.push_back(to_finding(line));
}

ExplainResult read_logs(const Catalogue& catalogue, const std::vector<std::string>& paths) {
  ExplainResult result;
  result.notices = catalogue.warnings();
  Tally tally(catalogue);
  for (const auto& path : paths) {
    bool has_content = false;
    const auto errors = read_input(path, [&](const UnpackedFile& file, TextStream& text) {
      const bool is_only_file = paths.size() == 1 && file.member.empty();
      has_content |= read_log(catalogue, file, text, is_only_file ? "" : file.name, tally, result);
    });
    for (const auto& error : errors) result.fail(error.message);
    // This alone is not a failure, because a log that was just rotated is empty.
    if (errors.empty() && !has_content) result.notices.push_back(input_name(path) + " is empty");
  }
  result.findings = to_findings(tally.take_groups());
  take_over_blame_of_causes(result.findings);
  tie_victims_to_cause(result.findings);
  if (result.has_read_text) add_quotes(result);
  return result;
}

std::string files_of(const Json& fields) {
  const auto files = texts_at(fields, "files");
  auto names = files;
  names.resize(std::min(files.size(), kFilesShown));
  if (files.size() > names.size()) names.push_back(format("{} more", files.size() - names.size()));
  return join(names, ", ");
}

// Returns a text such as "14 times on cn[1-9], from T1 to T2, with 30 flush errors".
std::string occurrences_of(const Finding& finding) {
  const Json& fields = finding.fields;
  std::string text = finding.count == 1 ? "once" : format("{} times", finding.count);
  if (const auto hosts = text_at(fields, "hosts"); !hosts.empty()) text += " on " + hosts;
  if (fields.contains("hosts_cut")) text += " and more";
  const auto first = text_at(fields, "first");
  const auto last = text_at(fields, "last");
  if (!first.empty())
    text += first == last ? ", at " + first : format(", from {} to {}", first, last);
  for (const auto& [key, noun] : {std::pair("from_ranks", "rank"), {"from_tasks", "task"}}) {
    if (const auto numbers = text_at(fields, key); !numbers.empty())
      text += format(", from {} {}", noun, numbers);
  }
  if (const auto flushed = integer_at(fields, "flushed")) {
    text += ", with " + count_of(static_cast<std::size_t>(*flushed), "flush error");
  }
  if (const auto files = files_of(fields); !files.empty()) text += ", in " + files;
  return text;
}

void print_finding(const Finding& finding, const std::vector<const Finding*>& victims) {
  print(format("{}\n      Seen: {}\n", printable(headline_of(finding)),
               printable(occurrences_of(finding))));
  if (const auto evidence = text_at(finding.fields, "evidence"); !evidence.empty()) {
    print(format("      Log:  {}\n", printable(evidence)));
  }
  if (const auto because = text_at(finding.fields, "because"); !because.empty())
    print(format("      From: {}\n", printable(because)));
  const auto trace = texts_at(finding.fields, "call_trace");
  for (std::size_t index = 0; index < std::min(trace.size(), kFramesShown); ++index) {
    print(format("        #{} {}\n", index, printable(trace[index])));
  }
  if (trace.size() > kFramesShown) {
    print(format("        ... {} (--json)\n", count_of(trace.size() - kFramesShown, "more frame")));
  }
  for (const Finding* victim : victims) {
    print(
        format("      Then: {}\n", printable(format("{}: {} ({})", victim->kind, victim->summary(),
                                                    occurrences_of(*victim)))));
  }
  print(format("      Next: {}\n", printable(finding.next)));
}

// A shell's report of a signal is no mere quote, because it has a next step.
bool is_quote(const Finding& finding) {
  return finding.kind == kind::kErrorLine && !finding.fields.contains("signal");
}

void print_quotes(std::vector<const Finding*> quotes) {
  print("These lines look like errors, and no rule knows whose fault they are:\n");
  // Those whose emitter is known come first. Of these, the first and the last are the likeliest.
  const auto known = std::count_if(quotes.begin(), quotes.end(),
                                   [](auto* one) { return !one->fields.contains("alarm"); });
  const auto left_out =
      std::max<std::ptrdiff_t>(known - static_cast<std::ptrdiff_t>(kMostQuotes), 0);
  if (left_out > 0) quotes.erase(quotes.begin() + known - 1 - left_out, quotes.begin() + known - 1);
  for (const Finding* quote : quotes) {
    const auto seen = occurrences_of(*quote);
    print(format("      {}\n",
                 printable(quote->summary() + (seen == "once" ? "" : format("  ({})", seen)))));
  }
  if (left_out > 0) print(format("      ... {} more (--json)\n", left_out));
}

// Chooses the most frequent findings of each kind, and the one that names their common peer.
std::set<const Finding*> choose_findings(const std::vector<Finding>& findings) {
  std::multimap<std::tuple<bool, Severity, std::uint64_t>, const Finding*, std::greater<>> ranked;
  for (const auto& finding : findings) {
    ranked.emplace(
        std::tuple(finding.fields.contains("common_peer"), finding.severity, finding.count),
        &finding);
  }
  std::map<std::string_view, std::size_t> per_kind;
  std::set<const Finding*> chosen;
  for (const auto& entry : ranked) {
    if (++per_kind[entry.second->kind] <= kFindingsShownPerKind) chosen.insert(entry.second);
  }
  return chosen;
}

void print_text(const ExplainResult& result) {
  if (result.findings.empty() && result.has_read_text) {
    print(result.is_complete ? "No known fault was found.\n"
                             : "No known fault was found in what could be read.\n");
  }
  const auto chosen = choose_findings(result.findings);
  std::map<std::string, std::size_t> left_out;
  const char* separator = "";
  std::vector<const Finding*> shown;
  std::vector<const Finding*> victims, quotes;
  for (const auto& finding : result.findings) {
    if (is_quote(finding)) {
      quotes.push_back(&finding);
    } else if (chosen.count(&finding) == 0) {
      ++left_out[finding.kind];
    } else {
      (finding.fields.contains("follows") ? victims : shown).push_back(&finding);
    }
  }
  // The quotes come after a known cause, and before all that only follows from an unknown one.
  const std::size_t quotes_at = std::min<std::size_t>(has_cause(result.findings), shown.size());
  for (std::size_t index = 0; index <= shown.size(); ++index) {
    if (index == quotes_at && !quotes.empty()) {
      print(std::exchange(separator, "\n"));
      print_quotes(quotes);
    }
    if (index == shown.size()) break;
    print(std::exchange(separator, "\n"));
    print_finding(*shown[index], std::exchange(victims, {}));
  }
  for (const auto& [kind, count] : left_out) {
    print(format("\n... {} of kind {} (--json)\n", count_of(count, "rarer finding"),
                 printable(kind)));
  }
}

}  // namespace

int run_explain(const Config& config, const Request& request) {
  const auto catalogue =
      Catalogue::load(request.rules_file.empty() ? config.rules_file : request.rules_file);
  const auto symbols = list_directory(request.symbols_dir.empty() ? "/" : request.symbols_dir);
  if (!catalogue) return give_up(catalogue.error(), kExitUsage);
  if (!symbols) return give_up(symbols.error(), kExitUsage);
  ExplainResult result = read_logs(*catalogue, request.files);
  for (const auto& notice : result.notices) complain(notice);

  SymbolSearch search{request.symbols_dir, system_module_directories()};
  for (const char* beside : {"/../sbin", "/../lib/slurm", "/../lib64/slurm"}) {
    search.directories.push_back(config.slurm_bin_dir + beside);
  }
  name_crash_sites(result.findings, search, Deadline::after(kTimeForSymbols));

  if (request.json) {
    Json document = {{"format", kFormatVersion}, {"notices", result.notices}};
    document["findings"] = to_json(result.findings);
    print(to_document(document));
  } else {
    print_text(result);
  }
  return result.is_complete && result.has_read_text ? 0 : kExitFailure;
}

}  // namespace stepmortem
