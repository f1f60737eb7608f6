#pragma once

#include <string>
#include <vector>

#include "cli/input/job_search.h"
#include "cli/input/job_source.h"
#include "common/config/config.h"

// Each command is a file of its own, and returns the program's exit status.
namespace stepmortem {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

struct ShowOptions {
  JobChoice choice;
  std::string symbols_dir;
  bool json = false;
  bool html = false;
  bool full = false;
};
int run_show(const Config& config, const ShowOptions& options);

struct ExportOptions {
  std::string job;
  bool json = false;
};
int run_export(const Config& config, const ExportOptions& options);

struct ExplainOptions {
  std::vector<std::string> files;
  bool json = false;
  std::string symbols_dir;
  std::string rules_file;
};
int run_explain(const Config& config, const ExplainOptions& options);

struct ListOptions {
  bool json = false;
  FilterOptions filter;
};
int run_list(const Config& config, const ListOptions& options);
int run_top(const Config& config, const ListOptions& options);

struct BundleOptions {
  JobChoice choice;
  std::string output;
  std::string symbols_dir;
  bool redact = false;
};
int run_bundle(const Config& config, const BundleOptions& options);

struct DoctorOptions {
  bool json = false;
};
int run_doctor(const Config& config, const DoctorOptions& options);

struct NodeOptions {
  bool json = false;
};
int run_node(const Config& config, const NodeOptions& options);

}  // namespace stepmortem
