// Parses the command lines of the command, the recorder and the health check.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"

namespace CLI {
class App;
}

namespace stepmortem {

// The options of a program or of one of its commands. This wrapper confines CLI11, which is slow to
// compile, to one file.
class Options {
 public:
  explicit Options(CLI::App* app) : app_(app) {}

  // A name without dashes is a positional argument. That is required, unless the name is in
  // brackets.
  Options& flag(const std::string& names, bool& value, const std::string& help);
  Options& text(const std::string& names, std::string& value, const std::string& help);
  Options& texts(const std::string& names, std::vector<std::string>& values,
                 const std::string& help);
  // At most one of these options may be given.
  Options& exclusive(const std::vector<std::string>& names);

  // After parsing, this says whether this command was the one given.
  bool chosen() const;

 private:
  CLI::App* app_;
};

// Every program has --config, --node, --version and --help, which this class adds.
class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description);
  ~CommandLine();

  Options options() { return Options(app_.get()); }
  Options add_command(const std::string& name, const std::string& description);

  // Returns an exit status if the program should end now: 0 after help, or `usage_status`.
  std::optional<int> parse(int argc, char** argv, int usage_status);
  const ConfigSource& config_source() const { return source_; }

 private:
  std::unique_ptr<CLI::App> app_;
  ConfigSource source_;
};

}  // namespace stepmortem
