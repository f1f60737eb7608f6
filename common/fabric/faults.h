#pragma once

#include <optional>

#include "common/fabric/snapshot.h"
#include "common/findings/finding.h"

// Judgements of one snapshot that both the health check and a job's summary make.
// Each summary reads "OBJECT FAULT: detail", which is also the form of a drain reason.
namespace stepmortem {

// For a port that should be active. `peer` is the switch that it was last seen on.
std::optional<Finding> judge_link(const Port& port, const std::optional<SwitchPort>& peer);
Finding missing_port(const Port& expected, const std::optional<SwitchPort>& peer);
Finding hung_adapter(const Adapter& adapter);

// Nothing for an interface that is down, or whose port is not active.
std::optional<Finding> judge_membership(const IpoibInterface& interface, const Snapshot& snapshot);

// Positive evidence: some witness says that the interface has joined, and none denies it.
bool is_seen_joined(const IpoibInterface& interface);

// "mlx5_0:1 ACTIVE at 200 Gb/s, ib0 joined".
std::string describe_port(const Port& port, const Snapshot& snapshot);

// The words by which a summary names the witness that denied membership.
constexpr std::string_view kDeniedByCarrier = "no carrier";
constexpr std::string_view kDeniedByDriver = "the driver has not joined";
constexpr std::string_view kDeniedByAdministrator = "the subnet administrator does not list it";

// Adds the fields that name a port, and its switch where known.
Finding about_port(Finding finding, const Port& port, const std::optional<SwitchPort>& peer);

}  // namespace stepmortem
