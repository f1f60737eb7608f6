// What the program can be asked to do. Each returns its exit status.
#pragma once

#include <string>

#include "common/config/config.h"

namespace stepmortem {

constexpr int kExitCouldNotWork = 1;
constexpr int kExitUnknown = 3;

// The most that --prolog holds a job up.
constexpr std::chrono::seconds kGateTimeout{20};

int run_gate(const Config& config);
int run_as_health_program(const Config& config);
int run_check_only(const Config& config, bool json, bool is_scheduled);
int run_print_config(const Config& config);
int run_forget(const Config& config, const std::string& port);

}  // namespace stepmortem
