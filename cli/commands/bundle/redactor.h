// For `bundle --redact`. Replaces what identifies a site or a person in a job's events. One value
// always gets one stand-in, so that what the events say of it together still holds.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "common/base/json.h"

namespace stepmortem {

class Redactor {
 public:
  // Takes in the names that an event's keys show to be of hosts and users. Call it for every event
  // first: other events may have them in free text.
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
  // Of the switches whose names are more than one word: their lengths, by their first byte.
  std::map<char, std::set<std::size_t, std::greater<>>> switch_lengths_;
  // Every node sends the same texts, and among them the list of all nodes.
  std::unordered_map<std::string, std::string> redacted_texts_;
  std::size_t redacted_bytes_ = 0;
  std::set<std::string> learned_lists_;
  std::map<std::string, std::map<std::string, std::size_t>> numbers_;  // By sort, then value.
};

}  // namespace stepmortem
