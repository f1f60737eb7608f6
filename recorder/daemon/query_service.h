// With UserQueries=yes, this opens the socket on which users ask, and keeps `stepmortem serve`
// running on it. The recorder's own loop never sees a query, so a flood of them costs it nothing.
#pragma once

#include "common/base/child.h"
#include "common/config/config.h"
#include "recorder/loop/waiting.h"

namespace stepmortem {

class QueryService {
 public:
  explicit QueryService(const Config& config) : config_(config) { restart(); }
  QueryService(const QueryService&) = delete;
  QueryService& operator=(const QueryService&) = delete;
  ~QueryService();

  // Starts again with a new socket, as is needed after RunDir was removed.
  void restart();
  void advance();
  void add_waits(Waiting& waiting) const;

 private:
  void try_again(const Error& error);

  const Config& config_;
  std::optional<Child> server_;
  std::optional<Duration> restart_at_;
  std::string last_problem_;
};

}  // namespace stepmortem
