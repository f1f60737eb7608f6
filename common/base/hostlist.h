// Slurm's notation for sets of nodes. libslurm has this too, but only the plugin may be tied to
// one Slurm release.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace stepmortem {

// For a list that a person typed. Slurm takes "n*" or "n1;n2" for the name of one node, which
// would select nothing without a word; this says what is wrong with them.
Result<void> check_hostlist(std::string_view list);

// Whether a list such as "login1,rack[1-2]gpu[01-64,70]" names `host`.
Result<bool> hostlist_contains(std::string_view list, std::string_view host);

// More than any cluster has.
constexpr std::uint64_t kMostHostsInAList = 1 << 18;
// Without the cost of naming them. It stops counting just above that limit.
std::uint64_t count_hosts(std::string_view list);
// Empty if the list is malformed, or names more.
std::set<std::string> expand_hostlist(std::string_view list);

// {"n1", "n2", "n4"} becomes "n[1-2,4]".
std::string compress_hostlist(const std::set<std::string>& hosts);

// {0, 1, 2, 7} becomes "0-2,7".
std::string compress_numbers(const std::set<long>& numbers, int width = 0);

// The other way. Empty as for expand_hostlist().
std::set<long> expand_numbers(std::string_view list);

}  // namespace stepmortem
