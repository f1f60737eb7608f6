#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/base/child.h"
#include "common/base/clock.h"
#include "common/base/console.h"
#include "common/base/ranges.h"
#include "common/base/text.h"

namespace stepmortem::test {

struct Cost {
  double wall_ms = 0;
  double cpu_ms = 0;
  // Linux keeps the peak over an exec, so this is at least the benchmark's own.
  double peak_mb = 0;
};

inline double milliseconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_usec) / 1e3;
}

// No shell is used, because its start would hide a small difference.
inline Cost cost_of(const std::vector<std::string>& argv,
                    const std::vector<std::string>& environment = {}) {
  const Duration started = uptime();
  pid_t pid = 0;
  int status = -1;
  rusage usage{};
  if (posix_spawn(&pid, argv[0].c_str(), nullptr, nullptr, c_strings(argv).data(),
                  c_strings(environment).data()) == 0) {
    wait4(pid, &status, 0, &usage);
  }
  if (status != 0) throw std::runtime_error(join(argv, " ") + " failed");
  return {std::chrono::duration<double, std::milli>(uptime() - started).count(),
          milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime),
          static_cast<double>(usage.ru_maxrss) / 1024};
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

// The shell commands take turns, so that a change in the machine's speed affects them alike.
inline std::vector<Cost> median_costs(const std::vector<std::string>& commands) {
  std::vector<std::vector<Cost>> runs(commands.size());
  for (int round = 0; round < 5; ++round) {
    for (std::size_t at = 0; at < commands.size(); ++at)
      runs[at].push_back(cost_of({"/bin/sh", "-c", format("exec {} > /dev/null", commands[at])}));
  }
  return transformed(runs, [](const std::vector<Cost>& costs) {
    const auto middle = [&](double Cost::*figure) {
      return median(transformed(costs, std::mem_fn(figure)));
    };
    return Cost{middle(&Cost::wall_ms), middle(&Cost::cpu_ms), middle(&Cost::peak_mb)};
  });
}

class Scorecard {
 public:
  void at_most(std::string_view what, double figure, double target) {
    missed_ = missed_ || figure > target;
    print(format("{}: {:.3g} (target: at most {:.3g}){}\n", what, figure, target,
                 figure > target ? " MISSED" : ""));
    std::fflush(stdout);
  }
  int exit_status() const { return missed_ ? 1 : 0; }

 private:
  bool missed_ = false;
};

template <typename Benchmark>
int run_benchmark(const Benchmark& benchmark) noexcept {
  try {
    Scorecard scorecard;
    benchmark(scorecard);
    return scorecard.exit_status();
  } catch (const std::exception& error) {
    complain(error.what());
    return 2;
  }
}

}  // namespace stepmortem::test
