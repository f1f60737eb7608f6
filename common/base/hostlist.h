// Slurm's notation for sets of nodes. libslurm has this too, but only the plugin may be tied to
// one Slurm release.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace stepmortem {

// Checks a list that a person typed. Slurm takes "n*" or "n1;n2" for the name of one node, and so
// silently selects nothing. This returns an error that says what is wrong.
Result<void> check_hostlist(std::string_view list);

// Returns whether a list such as "login1,rack[1-2]gpu[01-64,70]" names `host`.
Result<bool> hostlist_contains(std::string_view list, std::string_view host);

// No cluster has this many nodes.
constexpr std::uint64_t kMostHostsInAList = 1 << 18;
// Counts without expanding the list. The result is at most kMostHostsInAList + 1.
std::uint64_t count_hosts(std::string_view list);
// The result is empty if the list is malformed, or names more than kMostHostsInAList.
std::set<std::string> expand_hostlist(std::string_view list);

// {"n1", "n2", "n4"} becomes "n[1-2,4]".
std::string compress_hostlist(const std::set<std::string>& hosts);

// {0, 1, 2, 7} becomes "0-2,7".
std::string compress_numbers(const std::set<long>& numbers, int width = 0);

// "0-2,7" becomes {0, 1, 2, 7}. A malformed or huge list gives an empty set.
std::set<long> expand_numbers(std::string_view list);

}  // namespace stepmortem
