// What goes over the socket on which users ask. The user's command sends one Query as a line. It
// gets what it is to print, then a NUL, which no output holds, and then an Answer<void>.
#pragma once

#include "cli/commands/commands.h"

namespace stepmortem {

constexpr std::size_t kLongestQuery = 8192;
constexpr std::chrono::seconds kQueryTimeout{30};
constexpr char kEndOfOutput = '\0';

struct Query {
  bool is_list = false;
  Request request;

  // Nothing that names a file is among them.
  template <typename Key>
  void keys(Key& key) {
    key("list", is_list);
    key("job", request.choice.job);
    key("before", request.choice.before);
    key("start", request.filter.start);
    key("end", request.filter.end);
    key("users", request.filter.users);
    key("nodes", request.filter.nodes);
    key("blames", request.filter.blames);
    key("kinds", request.filter.kinds);
    key("all", request.filter.all);
    key("json", request.json);
    key("html", request.html);
    key("full", request.full);
  }
};

}  // namespace stepmortem
