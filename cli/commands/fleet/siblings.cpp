#include "cli/commands/fleet/siblings.h"

namespace stepmortem {
namespace {

// A minority is odd if it is this many times smaller than the majority. A node with other parts is
// more often meant to be so than one with other settings.
constexpr std::size_t kRareForParts = 8;
constexpr std::size_t kRareForSettings = 4;

constexpr const char* kComparedTraits[] = {
    trait::kWorkingPorts, trait::kAdapters, trait::kGpus,     trait::kRate,
    trait::kPkeys,        trait::kMtu,      trait::kGidIndex, trait::kFirmware,
    trait::kAdapterWidth, trait::kGpuWidth};

// This says how many of a node's devices have each value. Their names may differ between like
// nodes.
using Tally = std::map<std::string, std::size_t>;

struct Member {
  const std::string* name;
  const FleetNode* node;

  const std::map<std::string, std::set<std::string>>* values(const char* trait) const {
    const auto found = node->report->traits.find(trait);
    return found == node->report->traits.end() ? nullptr : &found->second;
  }
  Tally tally(const char* trait) const {
    Tally counts;
    if (const auto* found = values(trait)) {
      for (const auto& [value, devices] : *found) counts[value] = devices.size();
    }
    return counts;
  }
};
using Members = std::vector<Member>;
using Cohort = std::pair<Tally, Members>;

bool is_rare(std::size_t count, std::size_t common, std::size_t ratio) {
  return count * 2 <= common && count <= 1 + common / ratio;
}

bool is_part_of(const Tally& part, const Tally& whole) {
  return all_of(part, [&](const auto& entry) {
    const auto same = whole.find(entry.first);
    return same != whole.end() && same->second >= entry.second;
  });
}

bool is_nested(const Tally& one, const Tally& other) {
  return is_part_of(one, other) || is_part_of(other, one);
}

// Returns the largest cohort first.
std::vector<Cohort> divide_by(const Members& members, const char* trait) {
  std::map<Tally, Members> by_tally;
  for (const auto& member : members) by_tally[member.tally(trait)].push_back(member);
  std::vector<Cohort> cohorts(by_tally.begin(), by_tally.end());
  sort_by(
      cohorts, [](const Cohort& cohort) { return cohort.second.size(); }, std::greater<>());
  return cohorts;
}

// Moves each cohort into the first larger one for which `belongs` holds.
template <typename Test>
void merge_cohorts(std::vector<Cohort>& cohorts, const Test& belongs) {
  std::vector<Cohort> kept;
  for (auto& cohort : cohorts) {
    Cohort* larger = first_of(kept, [&](const Cohort& one) { return belongs(cohort, one); });
    if (larger) {
      larger->second.insert(larger->second.end(), cohort.second.begin(), cohort.second.end());
    } else {
      kept.push_back(std::move(cohort));
    }
  }
  cohorts = std::move(kept);
}

// A node that has lost a card, or has had one swapped, still belongs with its kind.
std::vector<Cohort> divide_into_kinds(const Members& members) {
  auto kinds = divide_by(members, trait::kModels);
  merge_cohorts(kinds, [](const Cohort& few, const Cohort& many) {
    const auto is_shared = [&](const auto& model) { return many.first.count(model.first) > 0; };
    return is_rare(few.second.size(), many.second.size(), kRareForParts) &&
           (few.first.empty() || any_of(few.first, is_shared));
  });
  return kinds;
}

std::string describe_tally(const Tally& tally) {
  const auto describe_one = [&](const auto& entry) {
    return tally.size() == 1 ? entry.first : format("{} on {}", entry.first, entry.second);
  };
  return join(transformed(tally, describe_one), " and ");
}

std::string describe_difference(const Member& member, const char* trait, const Tally& usual) {
  std::vector<std::string> pieces;
  for (const auto& [value, devices] : *member.values(trait)) {
    const auto same = usual.find(value);
    if (same != usual.end() && same->second >= devices.size()) continue;
    pieces.push_back(devices.empty() ? value : format("{} on {}", value, fmt::join(devices, " ")));
  }
  return format("{} {}, siblings {}", trait, join(pieces, " and "), describe_tally(usual));
}

std::string describe_parts(const Cohort& kind) {
  const auto parts = transformed(
      kind.first, [](const auto& model) { return format("{} x {}", model.second, model.first); });
  const auto& in_slurm = kind.second.front().node->in_slurm;
  return format("{}{}", in_slurm ? in_slurm->resources + "; " : "",
                parts.empty() ? "no adapter or GPU" : join(parts, ", "));
}

class Comparison {
 public:
  void add_partition(const std::string& partition, const Members& members) {
    std::map<std::string, Members> by_resources;
    for (const auto& member : members)
      by_resources[member.node->in_slurm ? member.node->in_slurm->resources : ""].push_back(member);
    std::vector<Cohort> kinds;
    for (const auto& [resources, alike] : by_resources) {
      for (auto& kind : divide_into_kinds(alike)) kinds.push_back(std::move(kind));
    }
    for (const auto& kind : kinds) {
      if (kinds.size() > 1) add_group(partition, kind.second, describe_parts(kind));
      for (const char* trait : kComparedTraits) compare(partition, kind.second, trait);
    }
  }

  Siblings take() {
    std::map<std::vector<std::string>, OddNodes> alike;
    for (const auto& [node, by_trait] : differences_) {
      const auto differences = values_of(by_trait);
      alike.try_emplace(differences, OddNodes{{}, differences}).first->second.nodes.insert(node);
    }
    auto odd = values_of(std::move(alike));
    sort_by(odd, [](const OddNodes& one) { return *one.nodes.begin(); });
    return {std::move(odd), std::move(groups_)};
  }

 private:
  void add_group(const std::string& partition, const Members& members, std::string description) {
    NodeGroup group{partition, {}, std::move(description)};
    for (const auto& member : members) group.nodes.insert(*member.name);
    groups_.push_back(std::move(group));
  }

  void compare(const std::string& partition, Members members, const char* trait) {
    erase_if(members, [&](const Member& member) { return !member.values(trait); });
    auto cohorts = divide_by(members, trait);
    // A card or a port less shows in the counts, and is not told again for each of its traits.
    merge_cohorts(cohorts, [](auto& few, auto& many) { return is_nested(few.first, many.first); });
    if (cohorts.size() < 2) return;
    const Cohort usual = cohorts.front();
    erase_if(cohorts, [&](const Cohort& cohort) {
      if (!is_rare(cohort.second.size(), usual.second.size(), kRareForSettings)) return false;
      for (const auto& member : cohort.second) {
        if (is_nested(member.tally(trait), usual.first)) continue;
        differences_[*member.name].emplace(trait, describe_difference(member, trait, usual.first));
      }
      return true;
    });
    if (cohorts.size() < 2) return;
    for (const auto& [tally, its_members] : cohorts)
      add_group(partition, its_members, format("{} {}", trait, describe_tally(tally)));
  }

  // The keys are the node and the trait, so that a node in several partitions is told once.
  std::map<std::string, std::map<std::string, std::string>> differences_;
  std::vector<NodeGroup> groups_;
};

}  // namespace

Siblings compare_siblings(const Fleet& fleet) {
  std::map<std::string, Members> partitions;
  for (const auto& [name, node] : fleet.nodes) {
    if (fleet.is_stale(node) || node.report->traits.empty()) continue;
    // Without Slurm's answer, all nodes are compared as one partition.
    for (const auto& partition :
         node.in_slurm ? node.in_slurm->partitions : std::set<std::string>{""})
      partitions[partition].push_back({&name, &node});
  }
  Comparison comparison;
  for (const auto& [partition, members] : partitions) comparison.add_partition(partition, members);
  return comparison.take();
}

}  // namespace stepmortem
