#include "common/logs/node/node_rules.h"

namespace stepmortem {

Catalogue load_node_rules(const Config& config, std::vector<std::string>& notices) {
  auto catalogue = Catalogue::load(config.rules_file);
  if (catalogue) return std::move(*catalogue);
  notices.push_back("only the built-in log rules are used: " + catalogue.error().message);
  return Catalogue::load("").value_or({});
}

}  // namespace stepmortem
