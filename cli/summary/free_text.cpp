#include "cli/summary/free_text.h"

#include <cstring>

#include "common/events/event.h"
#include "common/logs/catalogue/catalogue.h"
#include "common/logs/decode.h"
#include "common/logs/wording.h"

namespace stepmortem {
namespace {

// Each of these fields is kept only if its value is a single word.
constexpr std::string_view kNamesAndPlaces[] = {
    "rule",        "same_as",     "overruled_by", "exception",  "mistake",   "file",
    "place",       "library",     "call",         "hook",       "plugin",    "step",
    "ranks",       "from_ranks",  "from_tasks",   "local_rank", "peer_rank", "hosts",
    "host",        "failed_node", "peer",         "peer_name",  "device",    "interface",
    "file_system", "wc_status",   "signal_name",  "at",         "first",     "last",
    "address"};
// These fields hold our own words for a code, or what a rule captures from a library's fixed text.
constexpr std::string_view kFixedPhrases[] = {"wc_text", "vendor_text", "status_text", "xid_text",
                                              "limit",   "wanted",      "aborts"};

bool is_text_of_errno(std::string_view text) {
  for (int code = 1; code <= EHWPOISON; ++code) {
    if (text == std::strerror(code)) return true;
  }
  return false;
}

bool may_stay(const Finding& finding, const std::string& name, const Json& value) {
  if (value.is_number() || value.is_boolean()) return true;
  if (!value.is_string()) return false;
  const auto& text = value.get_ref<const std::string&>();
  // The verdict needs Slurm's reason, such as TIME LIMIT.
  if (name == "reason") return finding.kind == kind::kJobEnded && text.size() <= 40;
  // In C++, an assertion gives the function's whole declaration.
  if (name == "function")
    return words(text).size() == 1 || (contains(text, "(") && contains(text, ")"));
  return has(kFixedPhrases, name) || is_text_of_errno(text) ||
         (has(kNamesAndPlaces, name) && words(text).size() == 1);
}

std::string reword(const std::string& wording, const Fields& fields) {
  std::string text = fill_in(wording, fields, "...");
  return ends_with(text, ".") ? text : text + '.';
}

// A site's rule may have the same name as one of ours. That leaks nothing, because the sentence is
// still made only of the fields that may stay.
void drop_free_text(Finding& finding) {
  static const auto built_in = Catalogue::load("");
  Json kept = Json::object();
  Fields texts;
  for (const auto& field : finding.fields.items()) {
    if (!may_stay(finding, field.key(), field.value())) continue;
    Json& value = kept[field.key()] = field.value();
    if (value.is_string() && (field.key() == "file" || field.key() == "library"))
      value = std::string(base_name(value.get<std::string>()));
    texts[field.key()] = value.is_string() ? value.get<std::string>() : to_line(value);
  }
  finding.fields = std::move(kept);
  add_advice(texts);
  const Rule* rule = built_in ? built_in->rule_named(field(texts, "rule")) : nullptr;
  finding.detail = rule ? reword(rule->summary, texts) : "...";
  // An error line is quoted, and so needs no sentence.
  if (starts_with(finding.detail, "...") && finding.kind != kind::kErrorLine)
    finding.detail = format("An error of kind {}.", finding.kind);
  finding.next = rule ? reword(rule->next, texts) : "Read the job's own output.";
  if (const auto point = field(texts, "file_system"); !point.empty())
    finding.detail = format("{} is full: {}", point, finding.detail);
}

}  // namespace

std::string without_free_text(std::string_view line) {
  Event event = line_has_type(line, event::Log::kType) ? parse_event(line).value_or({}) : Event();
  auto log = event.as<event::Log>();
  if (!log || !is_job_output(log->source)) return std::string(line);
  for (auto& finding : log->findings) drop_free_text(finding);
  event.json.update(to_json(*log));
  event.json.erase("last_lines");
  return to_line(event.json);
}

}  // namespace stepmortem
