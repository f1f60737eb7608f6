#include "common/config/config.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "common/base/files.h"
#include "common/base/hostlist.h"
#include "common/config/keys.h"
#include "common/config/line.h"
#include "common/config/values.h"

namespace stepmortem {
namespace {

constexpr std::size_t kConfigSizeLimit = std::size_t{4} << 20;
constexpr int kMaxIncludeDepth = 8;

std::string given_or_from_environment(const std::string& given, const char* variable) {
  const char* value = std::getenv(variable);
  return given.empty() && value ? value : given;
}

Result<std::string> find_node_name(const std::string& given) {
  std::string name = given_or_from_environment(given, "SLURMD_NODENAME");
  if (name.empty()) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    name = split(host.data(), '.').front();
  }
  // The name goes into paths, and to scontrol, where a list would change other nodes.
  if (name.empty() || name.find_first_of("/,[]={} \"") != std::string::npos || name[0] == '.' ||
      name[0] == '-' || printable(name) != name || equal_ignoring_case(name, "ALL")) {
    return Error{format("'{}' is not the name of one node", name)};
  }
  return name;
}

Result<void> apply_text(std::string_view text, const std::string& file, int depth, Config& config);

Result<void> apply_include(const std::vector<ConfigToken>& tokens, const std::string& file,
                           int depth, Config& config) {
  const bool with_equals = tokens[0].value.has_value();
  if (tokens.size() != (with_equals ? 1U : 2U)) return Error{"Include needs one file name"};
  if (depth == kMaxIncludeDepth)
    return Error{"Include nests too deep; does a file include itself?"};
  auto path = replace_node_name(with_equals ? *tokens[0].value : tokens[1].key, config.node);
  if (!starts_with(path, "/")) path.insert(0, file.substr(0, file.rfind('/') + 1));
  const auto text = read_file(path, kConfigSizeLimit);
  if (!text) return text.error();
  return apply_text(*text, path, depth + 1, config);
}

Result<void> apply_line(std::vector<ConfigToken> tokens, const std::string& file, int depth,
                        Config& config) {
  bool applies = true;
  if (equal_ignoring_case(tokens[0].key, "NodeName")) {
    const std::string list = tokens[0].value.value_or("");
    if (list.empty() || tokens.size() == 1) return Error{"NodeName= needs nodes, then a setting"};
    const auto checked = check_hostlist(list);
    const auto listed = checked ? hostlist_contains(list, config.node) : checked.error();
    if (!listed) return Error{format("NodeName={}: {}", list, listed.error().message)};
    applies = *listed || equal_ignoring_case(list, "DEFAULT") || equal_ignoring_case(list, "ALL");
    tokens.erase(tokens.begin());
  }
  if (equal_ignoring_case(tokens[0].key, "Include")) {
    return applies ? apply_include(tokens, file, depth, config) : Result<void>();
  }
  config.names_rules_file |=
      any_of(tokens, [](auto& one) { return equal_ignoring_case(one.key, "RulesFile"); });
  if (applies) return apply_settings(tokens, config);
  // Lines for other nodes are checked too, so that a mistake shows on whichever node the admin
  // tries.
  Config for_other_nodes;
  for_other_nodes.takes_site_kinds = config.takes_site_kinds;
  return apply_settings(tokens, for_other_nodes);
}

Result<void> apply_text(std::string_view text, const std::string& file, int depth, Config& config) {
  auto lines = split_config(text, file);
  if (!lines) return lines.error();
  for (auto& line : *lines) {
    const auto done = apply_line(std::move(line.tokens), file, depth, config);
    if (!done) return Error{format("{}:{}: {}", file, line.number, done.error().message)};
  }
  return {};
}

}  // namespace

Result<Config> load_config(const ConfigSource& source) {
  Config config;
  const auto node = find_node_name(source.node);
  if (!node) return node.error();
  config.node = *node;

  const std::string named = given_or_from_environment(source.path, "STEPMORTEM_CONF");
  const std::string path = named.empty() ? kDefaultConfigPath : named;
  config.file = path;
  if (path == "/dev/null") return config;
  const auto text = read_file(path, kConfigSizeLimit);
  if (!text && named.empty() && text.error().code == ENOENT) return config;
  if (!text) return text.error();
  Config with_site_kinds = config;
  const auto done = apply_text(*text, path, 0, config);
  if (done) return config;
  // A Severity= may name a site's own kind before RulesFile is set, so the file gets a second try.
  with_site_kinds.takes_site_kinds = true;
  const auto done_again = apply_text(*text, path, 0, with_site_kinds);
  if (!with_site_kinds.names_rules_file) return done.error();
  if (!done_again) return done_again.error();
  return with_site_kinds;
}

}  // namespace stepmortem
