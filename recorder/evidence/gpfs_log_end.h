// Finds where the GPFS log ends, for the start and the end of each step's window of it. The log may
// lie on a file system that hangs, so a child opens it, and steps that come together share a child.
#pragma once

#include "common/logs/node/node_logs.h"
#include "recorder/loop/helpers.h"

namespace stepmortem {

class GpfsLogEnd {
 public:
  // At least this much time lies between two children.
  static constexpr std::chrono::milliseconds kSharingWindow{100};
  using Take = std::function<void(const Result<FilePosition>& end)>;

  GpfsLogEnd(const Config& config, Helpers& helpers) : config_(config), helpers_(helpers) {}

  // Calls `take` once, with the end as it was at some uptime from `since` on. Requests that have
  // to wait are answered in the order in which they were made.
  void request(Duration since, Take take);

 private:
  struct Request {
    Duration since;
    Take take;
  };
  void start_poll();

  const Config& config_;
  Helpers& helpers_;
  std::vector<Request> waiting_;  // A child is at work while there are any.
  Result<FilePosition> latest_ = Error{};
  std::optional<Duration> latest_at_;
};

}  // namespace stepmortem
