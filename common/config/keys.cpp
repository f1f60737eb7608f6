#include "common/config/keys.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "common/config/counter_names.h"
#include "common/config/values.h"

namespace stepmortem {
namespace {

using Names = std::vector<std::string_view>;
using TokenIterator = std::vector<ConfigToken>::const_iterator;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 0; i < from.size(); ++i) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < to.size(); ++j) {
      const bool same = equal_ignoring_case(from.substr(i, 1), to.substr(j, 1));
      const std::size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

Error unknown_name(std::string_view what, std::string_view name, const Names& known) {
  std::string_view closest;
  std::size_t best = 1 + std::min<std::size_t>(3, name.size() / 2);
  for (const auto candidate : known) {
    const auto distance = edit_distance(name, candidate);
    if (distance >= best) continue;
    closest = candidate;
    best = distance;
  }
  const auto hint = closest.empty() ? "" : format("; did you mean {}?", closest);
  return {format("unknown {} '{}'{}", what, name, hint)};
}

template <auto kField, auto kParse>
Result<void> set_value(Config& config, std::string_view text) {
  const auto value = kParse(text);
  if (!value) return value.error();
  config.*kField = *value;
  return {};
}

template <auto kField>
Result<void> set_path(Config& config, std::string_view text) {
  const auto path = parse_path(text, config.node);
  if (!path) return path.error();
  if (path->empty() && kField != &Config::sys_root) return Error{"expected a path below /"};
  config.*kField = *path;
  return {};
}

// An empty value undoes an earlier line.
template <auto kField>
Result<void> set_optional_path(Config& config, std::string_view text) {
  if (!text.empty()) return set_path<kField>(config, text);
  (config.*kField).clear();
  return {};
}

Result<std::string> parse_account_name(std::string_view text) {
  return std::string(text);
}

// Slurm also converts the name to lower case.
Result<std::string> parse_cluster_name(std::string_view text) {
  if (contains(text, "/") || starts_with(text, "."))
    return Error{"expected a name as in slurm.conf"};
  return in_lower_case(text);
}

Result<std::vector<std::string>> parse_command(std::string_view text) {
  auto command = split_command(text);
  if (command && command->empty()) return Error{"expected a command, such as ssh -o BatchMode=yes"};
  return command;
}

Result<StacksTaken> parse_stacks_taken(std::string_view text) {
  if (equal_ignoring_case(text, "crashes")) return StacksTaken::kOfCrashes;
  const auto yes = parse_yes_no(text);
  if (!yes) return Error{"expected yes, crashes or no"};
  return *yes ? StacksTaken::kAll : StacksTaken::kNone;
}

Result<bool> parse_action(std::string_view text) {
  if (equal_ignoring_case(text, "report")) return true;
  if (equal_ignoring_case(text, "drain")) return false;
  return Error{"expected drain or report"};
}

Result<std::optional<Duration>> parse_duration_or_never(std::string_view text) {
  if (equal_ignoring_case(text, "never")) return std::optional<Duration>();
  const auto span = parse_duration(text);
  if (!span) return Error{span.error().message + ", or never"};
  return std::optional(*span);
}

Result<Duration> parse_probe_timeout(std::string_view text) {
  auto span = parse_duration(text);
  // With a longer timeout, the health check would have no time left to act within Slurm's 60 s.
  if (span && (*span < std::chrono::seconds(1) || *span > std::chrono::seconds(15))) {
    return Error{"expected 1 to 15 seconds"};
  }
  return span;
}

Result<unsigned> parse_flap_limit(std::string_view text) {
  auto count = parse_count(text);
  if (count && (*count < 2 || *count > 255)) return Error{"expected a number from 2 to 255"};
  return count;
}

// Calls `set` for each pair of a list such as "NAME:VALUE,NAME:VALUE".
template <typename Set>
Result<void> for_each_pair(std::string_view text, std::string_view what, const Names& known,
                           const Set& set) {
  for (const auto pair : split(text, ',')) {
    const auto parts = split(pair, ':');
    if (parts.size() != 2) return Error{format("expected a {}, a colon and a value", what)};
    const auto* name =
        first_of(known, [&](auto one) { return equal_ignoring_case(one, parts[0]); });
    if (!name) return unknown_name(what, parts[0], known);
    if (auto done = set(std::string(*name), parts[1]); !done) return done;
  }
  return {};
}

Result<void> set_severities(Config& config, std::string_view text) {
  Names kinds;
  for (const Kind& kind : all_kinds()) {
    if (kind.drains != Drains::kNever) kinds.push_back(kind.name);
  }
  for (const auto pair : split(text, ',')) {
    const auto name = pair.substr(0, pair.find(':'));
    if (kind_named(name).drains == Drains::kNever)
      return Error{format("{} never drains a node, so its severity cannot be set", name)};
    if (config.takes_site_kinds && !name.empty() && is_site_kind(name)) kinds.push_back(name);
  }
  const auto set = [&](const std::string& name, std::string_view value) -> Result<void> {
    const auto severity = parse_name<Severity>(value);
    if (!severity) return Error{"expected info, warn or fail after the colon"};
    config.severities[name] = *severity;
    return {};
  };
  return for_each_pair(text, "kind", kinds, set);
}

Result<void> set_error_rates(Config& config, std::string_view text) {
  Names counters(std::begin(kEthernetErrorCounters), std::end(kEthernetErrorCounters));
  for (const auto& counter : kErrorCounters) counters.push_back(counter.name);
  const auto set = [&](const std::string& name, std::string_view value) -> Result<void> {
    const auto rate = parse_quantity(value);
    if (equal_ignoring_case(value, "off")) {
      config.errors_per_hour.erase(name);
    } else if (rate && (rate->unit.empty() || rate->unit == "/h")) {
      config.errors_per_hour[name] = rate->value;
    } else {
      return Error{"expected errors per hour, or off, after the colon"};
    }
    return {};
  };
  return for_each_pair(text, "counter", counters, set);
}

struct Key {
  std::string_view name;
  Result<void> (*set)(Config&, std::string_view);
};

constexpr Key kKeys[] = {
    {"SpoolDir", set_path<&Config::spool_dir>},
    {"RunDir", set_path<&Config::run_dir>},
    {"SpoolMaxSize", set_value<&Config::spool_max_bytes, parse_size>},
    {"AdminGroup", set_value<&Config::admin_group, parse_account_name>},
    {"SpoolMaxAge", set_value<&Config::spool_max_age, parse_duration>},
    {"TaskStacks", set_value<&Config::task_stacks, parse_stacks_taken>},
    {"JobOutput", set_value<&Config::job_output, parse_yes_no>},
    {"UserQueries", set_value<&Config::user_queries, parse_yes_no>},
    {"ArchiveDir", set_optional_path<&Config::archive_dir>},
    {"ArchiveUser", set_value<&Config::archive_user, parse_account_name>},
    {"ArchiveMaxSize", set_value<&Config::archive_max_bytes, parse_size>},
    {"ArchiveMaxAge", set_value<&Config::archive_max_age, parse_duration>},
    {"ClockSkew", set_value<&Config::clock_skew, parse_duration>},
    {"SlurmConf", set_optional_path<&Config::slurm_conf>},
    {"SlurmBinDir", set_path<&Config::slurm_bin_dir>},
    {"ClusterName", set_value<&Config::cluster_name, parse_cluster_name>},
    {"RemoteCommand", set_value<&Config::remote_command, parse_command>},
    {"SysRoot", set_path<&Config::sys_root>},
    {"SubnetQueries", set_value<&Config::subnet_queries, parse_yes_no>},
    {"SwitchQueries", set_value<&Config::switch_queries, parse_yes_no>},
    {"ProbeTimeout", set_value<&Config::probe_timeout, parse_probe_timeout>},
    {"ErrorRate", set_error_rates},
    {"FlapLimit", set_value<&Config::flap_limit, parse_flap_limit>},
    {"FlapWindow", set_value<&Config::flap_window, parse_duration>},
    {"Severity", set_severities},
    {"Action", set_value<&Config::report_only, parse_action>},
    {"DrainAfter", set_value<&Config::drain_after, parse_duration>},
    {"FabricDrainAfter", set_value<&Config::fabric_drain_after, parse_duration>},
    {"ResumeAfter", set_value<&Config::resume_after, parse_duration_or_never>},
    {"BootGrace", set_value<&Config::boot_grace, parse_duration>},
    {"MaxDrain", set_value<&Config::max_drain, parse_budget>},
    {"MaxRelapses", set_value<&Config::max_relapses, parse_count>},
    {"KillOrphans", set_value<&Config::kill_orphans, parse_yes_no>},
    {"RulesFile", set_optional_path<&Config::rules_file>},
    {"Chain", set_optional_path<&Config::chain>},
    {"OnWithheld", set_optional_path<&Config::on_withheld>},
    {"MetricsFile", set_optional_path<&Config::metrics_file>},
};

Error bad_value(const ConfigToken& token, const Error& cause) {
  return {format("{}={}: {}", token.key, token.value.value_or(""), cause.message)};
}

// `Port=mlx5_0:1 Rate=400` takes the rest of its line.
Result<void> apply_port(TokenIterator token, TokenIterator end, Config& config) {
  const auto name = parse_port_name(token->value.value_or(""));
  if (!name) return bad_value(*token, name.error());
  PortSetting setting;
  while (++token != end) {
    if (equal_ignoring_case(token->key, "Ignore")) {
      const auto ignore = parse_yes_no(token->value.value_or("yes"));
      if (!ignore) return bad_value(*token, ignore.error());
      setting.ignore = *ignore;
    } else if (equal_ignoring_case(token->key, "Rate")) {
      const std::string text = token->value.value_or("");
      const auto rate = parse_quantity(text);
      if (!rate || !rate->unit.empty()) return bad_value(*token, {"expected Gb/s, such as 400"});
      setting.rate_gbps = rate->value;
    } else {
      return unknown_name("Port option", token->key, {"Rate", "Ignore"});
    }
  }
  config.ports[*name] = setting;
  return {};
}

Result<void> apply_setting(const ConfigToken& token, Config& config) {
  for (const auto& key : kKeys) {
    if (!equal_ignoring_case(key.name, token.key)) continue;
    if (!token.value) return Error{format("{} needs '=' and a value", key.name)};
    const auto done = key.set(config, *token.value);
    if (!done) return bad_value(token, done.error());
    return {};
  }
  if (equal_ignoring_case(token.key, "NodeName")) return Error{"NodeName= must start its line"};
  return unknown_name("key", token.key, config_key_names());
}

}  // namespace

Result<void> apply_settings(const std::vector<ConfigToken>& tokens, Config& config) {
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    if (equal_ignoring_case(token->key, "Port")) return apply_port(token, tokens.end(), config);
    if (!token->value && token != tokens.begin()) {
      return Error{format("unexpected '{}' after {}; write a value without blanks, or quote it",
                          token->key, std::prev(token)->key)};
    }
    if (auto done = apply_setting(*token, config); !done) return done;
  }
  return {};
}

std::vector<std::string_view> config_key_names() {
  Names names = {"Port", "NodeName", "Include"};
  for (const auto& key : kKeys) names.push_back(key.name);
  return names;
}

}  // namespace stepmortem
