#include "spank/recorder/witnesses/snapshot_taker.h"

#include "common/base/console.h"
#include "common/fabric/probe.h"
#include "common/fabric/snapshot_json.h"

namespace stepmortem {
namespace {

constexpr std::chrono::seconds kAdministratorRest{10};
// The message that woke us may have put its slurmstepd off the CPU, and a fork would keep it off.
constexpr std::chrono::milliseconds kLetTheHookReturn{2};

Duration longest_snapshot(const Config& config) {
  return config.probe_timeout + kSubnetProbeTimeout + std::chrono::seconds(5);
}

void reuse_administrator_answers(const Snapshot& earlier, Snapshot& snapshot) {
  for (auto& interface : snapshot.interfaces) {
    const IpoibInterface* before = find_interface(earlier, interface.name);
    if (before && before->carrier == interface.carrier &&
        before->in_driver_table == interface.in_driver_table) {
      interface.administrator = before->administrator;
    }
  }
}

}  // namespace

void SnapshotTaker::request(Duration since, bool urgent) {
  if (snapshot_since(since) || (child_ && started_ >= since)) return;
  if (!std::exchange(wanted_, true)) wanted_at_ = uptime();
  urgent_ = urgent_ || urgent;
}

void SnapshotTaker::advance() {
  if (child_ && (!child_->read_output() || uptime() >= *wake_at())) collect();
  if (!child_ && wanted_ && uptime() >= *wake_at()) start();
}

std::optional<Duration> SnapshotTaker::wake_at() const {
  if (child_) return started_ + longest_snapshot(config_);
  if (wanted_) return std::max<Duration>(started_ + kSharingWindow, wanted_at_ + kLetTheHookReturn);
  return std::nullopt;
}

const std::string* SnapshotTaker::snapshot_since(Duration since) const {
  return !latest_.empty() && latest_started_ >= since ? &latest_ : nullptr;
}

void SnapshotTaker::start() {
  started_ = uptime();
  const bool ask =
      urgent_ || latest_.empty() || started_ - administrator_asked_ >= kAdministratorRest;
  if (ask) administrator_asked_ = started_;
  wanted_ = false;
  urgent_ = false;
  auto child = Child::start([&](int output) {
    Snapshot snapshot = take_snapshot(config_, {ask, false});
    if (!ask) reuse_administrator_answers(snapshot_from_json(parse_object(latest_)), snapshot);
    // A failure here only leaves the plugin with an older snapshot, whose age it records.
    static_cast<void>(publish_snapshot(config_, snapshot));
    write_all(output, to_line(to_json(snapshot)));
  });
  if (child) {
    child_ = std::move(*child);
  } else {
    collect();
  }
}

void SnapshotTaker::collect() {
  const auto status = child_ ? child_->wait(Deadline::after(kSharingWindow)) : std::nullopt;
  if (status == 0) {
    latest_ = std::move(child_->output());
  } else {
    const std::string problem = "the recorder's look at the fabric did not finish";
    complain(problem);
    latest_ = to_line(to_json(Snapshot{wall_time(), started_, {}, {}, {problem}}));
  }
  latest_started_ = started_;
  child_.reset();
}

}  // namespace stepmortem
