// The modes of the program. main.cpp calls one of them, and exits with the status that it returns.
#pragma once

#include <string>

#include "common/config/config.h"

namespace stepmortem {

constexpr int kExitCouldNotWork = 1;
constexpr int kExitUnknown = 3;

// --prolog never delays a job for longer than this.
constexpr std::chrono::seconds kGateTimeout{20};

// --prolog: drains a broken node and requeues the starting job. It always returns 0.
int run_gate(const Config& config);
// No option: checks, then drains or undrains. It returns 0 unless it could not do its work.
int run_as_health_program(const Config& config);
// --check-only: prints the findings and returns their Status. It never contacts Slurm.
int run_check_only(const Config& config, bool json, bool is_scheduled);
// --print-config and --forget return 0, or kExitCouldNotWork.
int run_print_config(const Config& config);
int run_forget(const Config& config, const std::string& port);

}  // namespace stepmortem
