// The commands of `stepmortem`. Each run_ function has a file of its own, and returns the program's
// exit status.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/sources/job_search.h"
#include "cli/sources/job_source.h"
#include "common/config/config.h"

namespace stepmortem {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

// The parsed command line. main.cpp shows which command takes which option.
struct Request {
  JobChoice choice;
  FilterOptions filter;
  std::vector<std::string> files;
  std::string symbols_dir, rules_file, output, node, among;
  std::string timeout = "25";
  bool json = false, html = false, full = false, redact = false, here = false, collect = false;
  std::size_t width = 0;  // This is the width of the caller's terminal, or 0 if there is none.

  // Returns 0 if rows are not to be cut.
  std::size_t row_width() const { return full ? 0 : width; }
};

int run_show(const Config& config, const Request& request);
int run_stacks(const Config& config, const Request& request);
int run_export(const Config& config, const Request& request);
int run_explain(const Config& config, const Request& request);
int run_list(const Config& config, const Request& request);
int run_top(const Config& config, const Request& request);
int run_bundle(const Config& config, const Request& request);
int run_node(const Config& config, const Request& request);
int run_fleet(const Config& config, const Request& request);
int run_annotate(const Config& config, const Request& request);
int run_serve(const Config& config, const Request& request);
int run_doctor(const Config& config, const Request& request);

// These print the output of `show` and `list`. `serve` also calls them, to answer a user's query.
Result<void> print_job(const Config& config, const JobChoice& choice, const Request& request);
Result<void> print_jobs(const Config& config, const JobFilter& filter, const Request& request);

// Parses --timeout.
Result<Duration> time_for_nodes(const Request& request);
// Returns request.choice with the options of --collect filled in.
Result<JobChoice> choose_job(const Request& request);

}  // namespace stepmortem
