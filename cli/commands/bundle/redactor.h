// For `bundle --redact`, replaces whatever identifies a site or a person in a job's events. A value
// always gets the same stand-in, so the vendor can still see that two events name one host.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "common/base/json.h"

namespace stepmortem {

class Redactor {
 public:
  // Learns the names of hosts, users and switches from the keys that hold them. Call it for every
  // event before the first redact(), since any other event may have those names in its free text.
  void learn(const Json& json, const std::string& key = "");
  void redact(Json& json, const std::string& key = "");

 private:
  void learn_host(const std::string& name);
  void learn_user(const std::string& name);
  void learn_switch(const std::string& name);
  std::string stand_in(const std::string& sort, const std::string& value);
  std::set<std::string> expand(std::string_view list);
  std::string redact_users(std::string text) const;
  std::string redact_hosts(std::string_view list);
  std::string redact_word(std::string_view word);
  std::string redact_path(std::string_view path);
  std::string redact_switches(std::string_view text) const;
  std::string redact_new_text(std::string_view original);
  std::string redact_text(const std::string& original);

  std::map<std::string, std::string, std::less<>> names_, users_;
  std::set<uid_t> uids_;
  std::uint64_t hosts_left_ = std::uint64_t{1} << 21;
  // The lengths of the switch names that have several words, by the name's first byte.
  std::map<char, std::set<std::size_t, std::greater<>>> switch_lengths_;
  // Results are cached, because every node sends the same texts, among them the long list of all
  // nodes.
  std::unordered_map<std::string, std::string> redacted_texts_;
  std::size_t redacted_bytes_ = 0;
  std::set<std::string> learned_lists_;
  // The stand-ins' numbers, by sort ("host", "user") and then by original value.
  std::map<std::string, std::map<std::string, std::size_t>> numbers_;
};

}  // namespace stepmortem
