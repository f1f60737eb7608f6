#include "cli/commands/bundle/redactor.h"

#include <arpa/inet.h>
#include <pwd.h>
#include <re2/re2.h>

#include "common/base/child.h"
#include "common/base/hostlist.h"
#include "common/base/secrets.h"

namespace stepmortem {
namespace {

using Keys = std::initializer_list<std::string_view>;

const Keys kHostKeys = {"node", "node_list", "job_nodes", "host",        "hosts", "nodes",
                        "peer", "peer_name", "cluster",   "failed_node", "server"};
// These keys are not redacted. They hold our own words, versions, or numbers that only look like
// addresses.
const Keys kKeptKeys = {"type",      "kind",     "severity",   "blame", "step",       "stepd",
                        "writer",    "build_id", "id",         "stack", "offset",     "address",
                        "registers", "firmware", "kernel",     "slurm", "stepmortem", "function",
                        "source",    "state",    "rule",       "at",    "mode",       "change",
                        "steps",     "mgid",     "pci_address"};
// Paths in these folders are kept, since a vendor needs them and they identify nobody.
const Keys kSystemFolders = {"usr", "lib", "lib64", "bin", "sbin", "etc", "sys", "proc", "dev"};

// An environment variable such as NCCL_COMM_ID may name hosts that no event names. The first
// capital tells a variable from our own keys, which are in lower case.
bool is_variable_of_hosts(const std::string& key) {
  static const RE2 kName(R"([A-Z].*(?i:host|node|server|addr|uri|url|comm_id).*)");
  return RE2::FullMatch(key, kName);
}

// The lookup runs in a child, because the directory service may hang.
std::string look_up_user(uid_t uid) {
  const auto look_up = [uid] {
    const passwd* user = getpwuid(uid);
    return std::string(user ? user->pw_name : "");
  };
  return run_in_child<std::string>(look_up, Deadline::after(std::chrono::seconds(5))).value_or("");
}

bool is_one_word(std::string_view name) {
  return name.find_first_of(" ;:/") == name.npos;
}

// An InfiniBand GID is written like an IPv6 address, so this parses both.
std::optional<std::string> as_ipv6(const std::string& text) {
  in6_addr address{};
  if (inet_pton(AF_INET6, text.c_str(), &address) != 1) return std::nullopt;
  return std::string(reinterpret_cast<const char*>(&address), sizeof address);
}

template <typename Replace>
std::string replace_each(std::string_view text, const RE2& pattern, const Replace& replace) {
  std::string result;
  std::size_t done = 0;
  re2::StringPiece match;
  while (pattern.Match({text.data(), text.size()}, done, text.size(), RE2::UNANCHORED, &match, 1)) {
    const auto at = static_cast<std::size_t>(match.data() - text.data());
    result.append(text.substr(done, at - done))
        .append(replace(std::string(text.substr(at, match.size()))));
    done = at + match.size();
  }
  return result.append(text.substr(done));
}

}  // namespace

std::string Redactor::stand_in(const std::string& sort, const std::string& value) {
  auto& numbers = numbers_[sort];
  const std::size_t number = numbers.emplace(value, numbers.size() + 1).first->second;
  return format("{}{}", sort, number);
}

void Redactor::learn_host(const std::string& name) {
  // An address need not be learned, since redact_new_text() finds addresses by pattern.
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) || contains(name, ":"))
    return;
  const auto short_name = name.substr(0, name.find('.'));
  names_.emplace(short_name, stand_in("host", short_name));
}

void Redactor::learn_user(const std::string& name) {
  if (!name.empty()) users_.emplace(name, stand_in("user", name));
}

// A job can make up huge hostlists, so all lists share one budget of hosts. A list that exceeds the
// budget expands to nothing.
std::set<std::string> Redactor::expand(std::string_view list) {
  const std::uint64_t count = count_hosts(list);
  if (count > std::min(hosts_left_, kMostHostsInAList)) return {};
  hosts_left_ -= count;
  return expand_hostlist(list);
}

std::string Redactor::redact_users(std::string text) const {
  for (const auto& [name, stand_in] : users_) text = replace_word(std::move(text), name, stand_in);
  return text;
}

void Redactor::learn_switch(const std::string& name) {
  if (name.empty()) return;
  names_.emplace(name, stand_in("switch", name));
  if (!is_one_word(name)) switch_lengths_[name[0]].insert(name.size());
}

void Redactor::learn(const Json& json, const std::string& key) {
  if (json.is_array()) {
    for (const auto& item : json) learn(item, key);
  } else if (json.is_object()) {
    for (const auto& item : json.items())
      learn(item.value(), key == "switch" && item.key() == "name" ? key : item.key());
  } else if (key == "uid" && json.is_number_unsigned()) {
    // The name is looked up, because no event has it if the job never ran srun.
    if (uids_.insert(json.get<uid_t>()).second && json != 0)
      learn_user(look_up_user(json.get<uid_t>()));
  } else if (json.is_string()) {
    const auto& text = json.get_ref<const std::string&>();
    if (key == "user") learn_user(text);
    if (key == "switch") learn_switch(text);
    if (!has(kHostKeys, key) || !learned_lists_.insert(text).second) return;
    for (const auto& host : expand(text)) learn_host(host);
  }
}

std::string Redactor::redact_hosts(std::string_view list) {
  std::set<std::string> hosts;
  const auto named = count_hosts(list) <= names_.size() ? expand(list) : hosts;
  for (const auto& host : named) {
    const auto known = names_.find(host);
    if (known == names_.end()) return std::string(list);
    hosts.insert(known->second);
  }
  return hosts.empty() ? std::string(list) : compress_hostlist(hosts);
}

// The word may be a host's name, with a domain or a suffix such as "-ib0", or a range such as
// "cn[1-4]".
std::string Redactor::redact_word(std::string_view word) {
  if (ends_with(word, "]")) {
    const auto bracket = word.find('[');
    const auto hosts = redact_hosts(word);
    return hosts != word ? hosts
                         : redact_word(word.substr(0, bracket)).append(word.substr(bracket));
  }
  for (std::size_t end = word.size(); end != word.npos && end > 0;
       end = word.find_last_of(".-_", end - 1)) {
    const auto known = names_.find(word.substr(0, end));
    if (known == names_.end()) continue;
    const auto suffix = word.substr(end, word.find('.', end) - end);
    return known->second + std::string(suffix);
  }
  static const RE2 kDomainName(
      R"([A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)*\.(?:com|org|net|edu|gov|mil|local|internal|cluster)|[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]+)+\.[a-z]{2})");
  std::string name(word);
  if (!RE2::FullMatch(name, kDomainName) || ends_with(name, ".so") || ends_with(name, ".cc") ||
      ends_with(name, ".py"))
    return name;
  return stand_in("host", name.substr(0, name.find('.')));
}

std::string Redactor::redact_path(std::string_view path) {
  const auto folders = split(path.substr(0, path.rfind('/')), '/');
  const auto top = std::find_if(folders.begin(), folders.end(), [](auto name) {
    return !name.empty() && name != "." && name != "..";
  });
  if (top == folders.end() || has(kSystemFolders, *top)) return std::string(path);
  // In /home/NAME, the last part is the one to hide.
  if (top + 1 == folders.end() && starts_with(path, "/"))
    return "/" + stand_in("path", std::string(path));
  return format("/{}/{}", stand_in("path", folder_of(path)), base_name(path));
}

// Replaces switch names of several words, such as "MF0;leaf3:MQM8700/U1". The longest name is tried
// first, so that "leaf 1" does not match the start of "leaf 12".
std::string Redactor::redact_switches(std::string_view text) const {
  const auto take_name_or_byte = [&]() -> std::string_view {
    if (const auto lengths = switch_lengths_.find(text[0]); lengths != switch_lengths_.end()) {
      for (const std::size_t length : lengths->second) {
        const auto known = names_.find(text.substr(0, length));
        if (known == names_.end() || is_one_word(known->first)) continue;
        text.remove_prefix(known->first.size());
        return known->second;
      }
    }
    return std::exchange(text, text.substr(1)).substr(0, 1);
  };
  std::string redacted;
  while (!text.empty()) redacted += take_name_or_byte();
  return redacted;
}

std::string Redactor::redact_new_text(std::string_view original) {
  static const RE2 kPath(R"((?:^|[\s=:,;'"`(\[])(?:\.\.?|~\w*)?/[^\s:,;'"`)\]]+)");
  static const RE2 kColons(R"((?i)[0-9a-f]*(?::[0-9a-f]*){2,})");
  static const RE2 kGuid(R"((?i)\b(?:0x[0-9a-f]{16}|[0-9a-f]{16})\b)");
  static const RE2 kIpv4(R"(\b\d{1,3}(?:\.\d{1,3}){3}\b)");
  static const RE2 kWord(R"([A-Za-z_][\w-]*(?:\.[\w-]+)*(?:\[[\d,-]+\])?)");
  std::string text = replace_each(mask_secrets(original), kPath, [&](const std::string& match) {
    const auto start = match.find_first_of("./~");
    return match.substr(0, start) + redact_path(match.substr(start));
  });
  text = redact_users(redact_switches(text));
  text = replace_each(text, kIpv4,
                      [&](const std::string& match) { return stand_in("address", match); });
  text = replace_each(text, kColons, [&](const std::string& match) {
    static const RE2 kGuidInGroups(R"((?i)(?:[0-9a-f]{4}:){3}[0-9a-f]{4})");
    static const RE2 kLinkAddress(R"((?i)(?:[0-9a-f]{2}:){5,}[0-9a-f]{2}:?)");
    const bool has_digit = match.find_first_of("0123456789") != match.npos;
    const auto address = has_digit ? as_ipv6(match) : std::nullopt;
    // An address that starts with ff is a multicast group, which identifies nobody.
    if (address) return starts_with(match, "ff") ? match : stand_in("address", *address);
    if (RE2::FullMatch(match, kGuidInGroups)) {
      std::string digits = match;
      digits.erase(std::remove(digits.begin(), digits.end(), ':'), digits.end());
      return digits;
    }
    return RE2::FullMatch(match, kLinkAddress) ? stand_in("address", match) : match;
  });
  text = replace_each(text, kGuid, [&](const std::string& match) {
    const std::uint64_t value = parse_integer<std::uint64_t>(match, 16).value_or(0);
    // A pointer has as many digits as a GUID, but its top bits are all zeros or all ones.
    const bool is_pointer = value >> 47 == 0 || value >> 48 == 0xffff;
    return is_pointer ? match : stand_in("guid", std::to_string(value));
  });
  return replace_each(text, kWord, [&](const std::string& match) { return redact_word(match); });
}

std::string Redactor::redact_text(const std::string& original) {
  constexpr std::size_t kMostBytesKept = std::size_t{8} << 20;
  constexpr std::size_t kBytesPerEntry = 128;
  if (const auto known = redacted_texts_.find(original); known != redacted_texts_.end())
    return known->second;
  if (redacted_bytes_ > kMostBytesKept) {
    redacted_texts_.clear();
    redacted_bytes_ = 0;
  }
  std::string redacted = redact_new_text(original);
  redacted_bytes_ += original.size() + redacted.size() + kBytesPerEntry;
  return redacted_texts_[original] = std::move(redacted);
}

void Redactor::redact(Json& json, const std::string& key) {
  if (has(kKeptKeys, key)) return;
  if (json.is_array()) {
    for (auto& item : json) redact(item, key);
  } else if (json.is_object()) {
    for (const auto& item : json.items()) redact(item.value(), item.key());
  } else if (key == "uid" || key == "gid") {
    json = json.is_number() ? Json(1000)
                            : Json(redact_text(json.is_string() ? json.get<std::string>() : ""));
  } else if (json.is_string()) {
    const auto text = json.get<std::string>();
    const bool is_guid = contains(key, "guid") && !text.empty();
    const auto number = parse_integer<std::uint64_t>(text, 16);
    if (is_guid) {
      json = stand_in("guid", number ? std::to_string(*number) : text);
    } else if (is_variable_of_hosts(key) ||
               (has(kHostKeys, key) &&
                count_hosts(text) > std::max<std::size_t>(names_.size(), 1))) {
      json = stand_in("hosts", text);
    } else {
      json = key == "cgroup" || key == "job_name" ? "" : redact_text(text);
    }
  }
}

}  // namespace stepmortem
