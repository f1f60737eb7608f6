#include "tests/support/simulated_fabric.h"

#include <csignal>
#include <stdexcept>

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem::test {

SimulatedFabric::SimulatedFabric(const std::string& partitions) : daemons_(prepare(partitions)) {
  wait_until("the subnet is up", [&] {
    if (!is_alive(daemons_.pid())) throw std::runtime_error(daemons_.output());
    return path_exists(files_.path("ready"));
  });
}

std::string SimulatedFabric::prepare(const std::string& partitions) const {
  files_.write("partitions.conf", partitions + "\n");
  return "exec " + script("run");
}

std::string SimulatedFabric::script(const std::string& arguments) const {
  return format("{} {} {} {}", source("tests/support/testbed/fabric"), built(""), files_.path(),
                arguments);
}

std::string SimulatedFabric::settings() const {
  return format("SysRoot={}/%n\nSubnetQueries=yes\n", files_.path());
}

std::string SimulatedFabric::on(const std::string& host, const std::string& command) const {
  return script(format("on {} {}", host, command));
}

void SimulatedFabric::signal_subnet_manager(int signal) const {
  kill(std::stoi(files_.read("opensm.pid")), signal);
}

void SimulatedFabric::tell_simulator(const std::string& command) const {
  must(shell(format("echo {} > {}", quote(command), files_.path("console"))));
}

}  // namespace stepmortem::test
