// The protocol of the socket for users' queries. The client sends one Query as a line of JSON. The
// server sends the output to print, then a NUL, which no output contains, and then an Answer<void>.
#pragma once

#include "cli/commands/commands.h"

namespace stepmortem {

constexpr std::size_t kLongestQuery = 8192;
constexpr std::chrono::seconds kQueryTimeout{30};
constexpr char kEndOfOutput = '\0';

struct Query {
  bool is_list = false;
  Request request;

  // Options that name a file are left out, so that a user cannot make the server open one.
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
    key("width", request.width);
  }
};

}  // namespace stepmortem
