// Perf records, into the table of processes.

#include "recorder/processes/process_table.h"
#include "recorder/step/watched_step.h"
#include "tests/fuzz/fuzz.h"

void stepmortem::fuzz(std::string_view input) {
  static const Config config;
  Helpers helpers;
  WatchedStep step(config, helpers, {"n1", "b", "plugin", StepId{1, "0", "1"}}, nullptr);
  ProcessTable table;
  JobProcess& process = table.add(step, 1, 0, 1);
  while (input.size() >= 8) {
    const std::size_t size = 8 + std::size_t{8} * static_cast<unsigned char>(input[6]);
    const auto record = perf::parse_record(input.substr(0, size), {0, 1, 8, 16, 24, 2, 36});
    if (const auto* signal = std::get_if<perf::Signal>(&record))
      require(std::string(signal->stack).size() < size);
    if (const auto* name = std::get_if<perf::Name>(&record)) table.take(*name);
    if (const auto* map = std::get_if<perf::Map>(&record)) table.add_mapping(process, *map, {});
    input.remove_prefix(std::min(size, input.size()));
  }
  std::uint64_t end = 0;
  for (const auto& [start, mapping] : *process.mappings) {
    require(start >= end && mapping.end > start);
    end = mapping.end;
  }
}
