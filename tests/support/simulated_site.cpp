#include "tests/support/simulated_site.h"

#include <algorithm>
#include <memory>

#include "common/base/text.h"
#include "healthcheck/modes/timetable.h"

namespace stepmortem::test {

SimulatedSite::SimulatedSite(std::size_t nodes, unsigned seed) : random(seed) {
  for (std::size_t node = 0; node < nodes; ++node)
    records.push_back({format("n{}", node), {"IDLE"}});
  sleep = [this](Duration span) { now += span; };
  deliver = [](Request, const std::function<void()>& effect) {
    effect();
    return Result<void>();
  };
}

void SimulatedSite::drain(std::size_t node, const std::string& reason) {
  if (!is_drained(node)) records[node].states.emplace_back("DRAIN");
  records[node].reason = reason;
  records[node].reason_time = now / std::chrono::seconds(1);
}

void SimulatedSite::undrain(std::size_t node) {
  auto& states = records[node].states;
  states.erase(std::remove(states.begin(), states.end(), "DRAIN"), states.end());
  if (states.front() != "DOWN") records[node].reason.clear();
}

bool SimulatedSite::is_drained(std::size_t node) const {
  return std::count(records[node].states.begin(), records[node].states.end(), "DRAIN") > 0;
}

std::size_t SimulatedSite::count_drained() const {
  std::size_t count = 0;
  for (std::size_t node = 0; node < records.size(); ++node) count += is_drained(node);
  return count;
}

Fault link_down(const std::string& port) {
  return {{port, FaultType::kDown, "state DOWN, expected ACTIVE"}};
}

Fault group_lost() {
  return {{"ib0", FaultType::kNotJoined, "the subnet administrator is silent"}, true};
}

DrainInput SimulatedNode::probe() {
  site_.on_probe();
  DrainInput input{now(), faults, true, chain_passes};
  input.is_healthy = [this](const Reason& reason) {
    const auto is_named = [&](const Fault& fault) { return fault.reason.object == reason.object; };
    return adapter_visible && std::none_of(faults.begin(), faults.end(), is_named);
  };
  update_timers(faults, now(), site_.config, state.timers);
  return input;
}

Outcome SimulatedNode::run() {
  const Duration started = now();
  wait(std::chrono::duration_cast<Duration>(kSubnetJitter * random_share()));
  DrainInput input = probe();
  while (const auto again = next_probe_at(site_.config, input, state, history, started)) {
    wait(*again - now());
    input = probe();
  }
  return apply_policy(site_.config, input, state, history, *this);
}

void SimulatedNode::reboot(bool diskless) {
  booted_ = site_.now;
  state = {};
  if (diskless) history = {};
}

template <typename Answer>
Result<Answer> SimulatedNode::ask(Request request, std::function<Answer()> answer) {
  // The reply is shared, because the controller may get to a request after its sender has given up.
  const auto reply = std::make_shared<Answer>();
  const auto done = site_.deliver(request, [reply, answer] { *reply = answer(); });
  if (!done) return done.error();
  return std::move(*reply);
}

Result<NodeRecord> SimulatedNode::read_this_node() {
  return ask<NodeRecord>(Request::kReadNode, [this] { return site_.records[index_]; });
}

Result<NodeTable> SimulatedNode::read_all_nodes() {
  return ask<NodeTable>(Request::kReadTable, [this] {
    NodeTable table{site_.records.size()};
    for (const auto& record : site_.records) {
      if (!record.reason.empty()) table.with_reason.push_back(record);
    }
    return table;
  });
}

Result<std::size_t> SimulatedNode::count_nodes() {
  return ask<std::size_t>(Request::kReadPartitions, [this] { return site_.records.size(); });
}

Result<void> SimulatedNode::drain(const std::string& reason) {
  return site_.deliver(Request::kUpdate, [this, reason] { site_.drain(index_, reason); });
}

Result<void> SimulatedNode::undrain() {
  return site_.deliver(Request::kUpdate, [this] { site_.undrain(index_); });
}

}  // namespace stepmortem::test
