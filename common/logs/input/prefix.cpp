#include "common/logs/input/prefix.h"

#include <cctype>

#include "common/base/text.h"
#include "common/logs/input/stamp.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxHostLength = 100;
constexpr std::size_t kMaxStampLength = 48;

// The search is limited, or a line of prefixes with no blank would be searched to its end for each.
std::string_view first_word(std::string_view text) {
  constexpr std::size_t kMaxWordLength = 512;
  text = text.substr(0, kMaxWordLength);
  return text.substr(0, text.find(' '));
}

std::string_view after(std::string_view text, std::size_t length) {
  text.remove_prefix(std::min(length, text.size()));
  return !text.empty() && text[0] == ' ' ? text.substr(1) : text;
}

bool is_host_name(std::string_view word) {
  return !word.empty() && word.size() <= kMaxHostLength && std::isalnum(word[0] & 0xff) &&
         is_alphanumeric(word, "-._");
}

// Node names are lower case with a number. So are interfaces, which start messages in the same way.
bool is_likely_node(std::string_view word) {
  for (const char* device : {"ib#", "ibp#", "ibs#", "eth#", "eno#", "ens#", "enp#", "em#", "bond#",
                             "mlx#", "hfi#", "qib#", "p#p#"}) {
    if (shape_length(word, device) != 0) return false;
  }
  return word.find_first_of("0123456789") != word.npos &&
         word.find_first_of("_ABCDEFGHIJKLMNOPQRSTUVWXYZ") == word.npos && !ends_with(word, ".c");
}

// These are the tags of the writers whose messages start right after the tag.
std::size_t known_tag_length(std::string_view text) {
  for (const char* tag : {"kernel:", "kernel[#]:", "kernel - - -", "mmfs:", "mmfs[#]:"}) {
    if (const auto length = shape_length(text, tag)) return length;
  }
  return 0;
}

bool is_tag(std::string_view text, bool is_syslog) {
  if (known_tag_length(text) != 0 || starts_with(text, "last message repeated")) return true;
  const auto word = first_word(text);
  return is_syslog && ends_with(word, ":") &&
         (ends_with(word, "]:") || std::islower(word[0] & 0xff) || word[0] == '/');
}

// Returns the length of "HOST " or "HOST SEVERITY " before a tag, or 0.
std::size_t host_part_length(std::string_view text, bool is_syslog) {
  const auto host = first_word(text);
  if (!is_host_name(host)) return 0;
  const auto rest = after(text, host.size());
  if (is_tag(rest, is_syslog)) return host.size();
  const auto severity = first_word(rest);
  if (known_tag_length(after(rest, severity.size())) == 0) return 0;
  return host.size() + 1 + severity.size();
}

// Console servers write "2024-01-31 10:00:00 MESSAGE", with no host.
bool is_syslog_stamp(std::string_view stamp) {
  return shape_length(stamp, "#-#-# ") == 0;
}

bool has_stamp(std::string_view text) {
  return bracketed_stamp(text).length != 0 || calendar_length(text) != 0;
}

bool has_gpfs_level(std::string_view text) {
  return text.size() > 3 && text[0] == '[' && contains("ADEINWX", text.substr(1, 1)) &&
         (text[2] == ']' || text[2] == ':');
}

// Ray's labels look like "(Worker pid=812, ip=10.1.0.7)".
std::size_t ray_label_length(std::string_view text) {
  if (text[0] != '(') return 0;
  const auto label = text.substr(0, text.substr(0, kMaxHostLength).find(')') + 1);
  return contains(label, " pid=") ? label.size() : 0;
}

// Each step takes one kind of prefix from the text, and says whether it did.
class PrefixReader {
 public:
  explicit PrefixReader(std::string_view text) : text_(text) {}

  LogLine read() {
    while (!text_.empty() && (take_stamp() || take_marks() || take_task() || take_record_header() ||
                              take_wall_header() || take_repeat() || take_host_label())) {
    }
    line_.starts_message = line_.starts_message || has_gpfs_level(text_);
    line_.text = text_;
    return std::move(line_);
  }

 private:
  bool skip(std::size_t length) {
    if (length != 0) text_ = after(text_, length);
    return length != 0;
  }

  bool start_message(std::size_t length, std::string_view time = {}) {
    if (!skip(length)) return false;
    line_.starts_message = true;
    if (line_.time.empty()) line_.time = time.substr(0, kMaxStampLength);
    return true;
  }

  bool take_stamp() {
    const auto bracketed = bracketed_stamp(text_);
    const auto calendar = text_.substr(0, bracketed.length != 0 ? 0 : calendar_length(text_));
    const auto epoch = text_.substr(0, shape_length(text_, "#.# ") == 18 ? 17 : 0);
    if (!start_message(bracketed.length, bracketed.time) &&
        !start_message(calendar.size(), calendar) && !start_message(epoch.size(), epoch)) {
      return false;
    }
    if (skip(shape_length(text_, ":"))) return true;
    const auto host = first_word(text_);
    if (skip(host_part_length(text_, !calendar.empty() && is_syslog_stamp(calendar)))) {
      line_.host = host;
      line_.host_is_guess = false;
    }
    return true;
  }

  bool take_marks() {
    if (text_[0] == '>') return skip(1);
    if (start_message(known_tag_length(text_))) return true;
    // These marks are raw log levels, `dmesg -x`, the caller's id, and journalctl's export format.
    for (const char* mark : {"<#>", "kern~:@~:", "kern~:notice:", "[~T#]", "[~C#]", "MESSAGE="}) {
      if (start_message(shape_length(text_, mark))) return true;
    }
    // An editor or grep may have put a line number first.
    const auto number = std::max(shape_length(text_, "# "), shape_length(text_, "#:"));
    return number != 0 && has_stamp(text_.substr(number)) && skip(number);
  }

  bool take_task() {
    if (line_.task.size() > kMaxHostLength) return false;
    // These cannot be anything else, so they may also follow a time.
    for (const char* shape :
         {"[#,#]<stderr>:", "[#,#]<stdout>:", "[#]<stderr>:", "[#]<stdout>:", "[rank#]:"}) {
      if (take_label(shape, &line_.rank)) return true;
    }
    // slurmd names the job step.
    if (line_.starts_message) return skip(shape_length(text_, "[#.#] "));
    if (line_.task.empty() && take_label("#: ", &line_.slurm_task)) return true;
    if (line_.task.empty() && take_label("[#] ", &line_.rank)) return true;
    return take_label("[default#]:") || take_label_of_length(ray_label_length(text_));
  }

  // Sets `number` to the last number in the label.
  bool take_label(std::string_view shape, std::optional<long>* number = nullptr) {
    const auto label = text_.substr(0, shape_length(text_, shape));
    if (!take_label_of_length(label.size())) return false;
    const auto digits = label.substr(0, label.find_last_of("0123456789") + 1);
    if (number)
      *number = parse_integer<int>(digits.substr(digits.find_last_not_of("0123456789") + 1));
    return true;
  }

  bool take_label_of_length(std::size_t length) {
    if (length > kMaxHostLength) return false;
    line_.task += text_.substr(0, length);
    return skip(length);
  }

  // /dev/kmsg and extended netconsole start a record like "3,812,5140900,-;".
  bool take_record_header() {
    const auto end = shape_length(text_, "#,#,#,") != 0 ? first_word(text_).find(';') : text_.npos;
    if (end == text_.npos) return false;
    const auto micros = parse_integer<std::uint64_t>(split(text_.substr(0, end), ',')[2]);
    return micros &&
           start_message(end + 1, format("{}.{:06}", *micros / 1000000, *micros % 1000000));
  }

  bool take_wall_header() {
    if (!skip(shape_length(text_, "Message from syslogd"))) return false;
    skip(starts_with(text_, "@") ? 1 : shape_length(text_, "at "));
    line_.host = first_word(text_).substr(0, kMaxHostLength);
    skip(line_.host.size());
    skip(shape_length(text_, "at "));
    start_message(calendar_length(text_), text_.substr(0, calendar_length(text_)));
    skip(shape_length(text_, "..."));
    return true;
  }

  bool take_repeat() {
    const auto length = shape_length(text_, "message repeated # times: [");
    if (length == 0) return false;
    line_.repeats = parse_integer<std::uint32_t>(words(text_.substr(0, length))[2]).value_or(1);
    if (text_.back() == ']') text_ = trim(text_.substr(0, text_.size() - 1));
    return skip(length);
  }

  // pdsh, clush and mmdsh start each line with "HOST: ".
  bool take_host_label() {
    auto host = first_word(text_);
    if (line_.starts_message || !line_.host.empty() || !ends_with(host, ":")) return false;
    const auto rest = after(text_, host.size());
    host.remove_suffix(1);
    if (!is_host_name(host) || starts_with(host, "slurm")) return false;
    const bool is_certain = has_stamp(rest) || has_gpfs_level(rest) || known_tag_length(rest) != 0;
    if (!is_certain && !is_likely_node(host)) return false;
    line_.host = host;
    line_.host_is_guess = !is_certain;
    return skip(host.size() + 1);
  }

  std::string_view text_;
  LogLine line_;
};

bool has_time_of_day(std::string_view text) {
  for (auto colon = text.find(':'); colon != text.npos; colon = text.find(':', colon + 1)) {
    if (shape_length(text.substr(colon), ":#:#") == 6) return true;
  }
  return false;
}

// Messages quote dates too, but not with a host and a tag, or GPFS's colon, after them.
bool starts_stamped_line(std::string_view text) {
  const auto length = calendar_length(text);
  if (length == 0) return false;
  const auto rest = text.substr(length);
  return starts_with(rest, ": ") || host_part_length(after(rest, 0), true) != 0;
}

// Works like find_lost_break(), but only finds a break at `from` or later, and before `to`.
std::size_t find_break_between(std::string_view text, std::size_t from, std::size_t to) {
  const auto searched = text.substr(0, to);
  auto bracket = searched.find('[', from);
  while (bracket != text.npos && bracketed_stamp(text.substr(bracket)).length == 0) {
    bracket = searched.find('[', bracket + 1);
  }
  const auto before = text.substr(0, std::min(bracket, to + kMaxStampLength));
  if (from >= before.size() || !has_time_of_day(before.substr(from))) return bracket;
  for (std::size_t index = from; index < std::min(before.size(), to); ++index) {
    const bool may_start = text[index - 1] == ' ' || text[index - 1] == ':' ||
                           (text[index] >= 'A' && text[index] <= 'Z');
    if (may_start && starts_stamped_line(text.substr(index))) return index;
  }
  return bracket;
}

}  // namespace

LogLine split_prefix(std::string_view line) {
  return PrefixReader(line).read();
}

std::size_t find_lost_break(std::string_view text) {
  // The text is searched in short pieces, because the caller asks again after each break, and a
  // line may have thousands.
  constexpr std::size_t kStretch = 256;
  for (std::size_t from = 1; from < text.size(); from += kStretch) {
    const auto found = find_break_between(text, from, from + kStretch);
    if (found != text.npos) return found;
  }
  return text.npos;
}

}  // namespace stepmortem
