#include "tests/support/simulated_fabric.h"

#include <csignal>
#include <stdexcept>

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem::test {

SimulatedFabric::SimulatedFabric(const std::string& partitions, const FatTree& tree)
    : daemons_(prepare(partitions, tree)) {
  wait_until("the subnet is up", [&] {
    if (!is_alive(daemons_.pid())) throw std::runtime_error(daemons_.output());
    return path_exists(files_.path("ready"));
  });
}

std::string SimulatedFabric::prepare(const std::string& partitions, const FatTree& tree) const {
  files_.write("partitions.conf", partitions + "\n");
  const auto shape = format("{} {} {} {}", tree.leaves, tree.hosts_per_leaf, tree.spines,
                            tree.cables_to_each_spine);
  return "exec " + script("run " + (tree.leaves > 0 ? shape : ""));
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
  // The simulator repeats a command that it does not know.
  const auto mark = format("done-{}", uptime().count());
  for (const auto& line : {command, mark})
    must(shell(format("echo {} > {}", quote(line), files_.path("console"))));
  wait_until("the simulator has done it", [&] { return contains(files_.read("ibsim.log"), mark); });
}

void SimulatedFabric::set_counter(const std::string& node, int port, const std::string& counter,
                                  int value) const {
  tell_simulator(
      format(R"(PerformanceSet "{}"[{}] PortCounters.{}={})", node, port, counter, value));
}

std::string SimulatedFabric::tool(const std::string& command) const {
  return on("standby", built("daemons/run/") + command);
}

// A link takes its new width when it next trains.
void SimulatedFabric::narrow_link(const SwitchPort& one_end, const SwitchPort& other_end) const {
  if (files_.read("switches").empty())
    must(shell(format("{} > {}", tool("ibnetdiscover --Switch_list"), files_.path("switches"))));
  const auto port_state = [&](const SwitchPort& end, const char* arguments) {
    const auto guid = must(shell(
        format(R"(awk '$NF == "\"{}\"" {{ print $3 }}' {})", end.name, files_.path("switches"))));
    return shell(tool(format("ibportstate --Guid {} {} {}", guid, end.port, arguments))).out;
  };
  for (const auto* end : {&one_end, &other_end}) port_state(*end, "width 1");
  for (const char* verb : {"Unlink", "ReLink"})
    tell_simulator(format(R"({} "{}"[{}])", verb, one_end.name, one_end.port));
  wait_until("the link is active", [&] { return contains(port_state(one_end, ""), ".Active\n"); });
}

void SimulatedFabric::wait_for_route(const std::string& from, const std::string& to) const {
  const auto lid_of = [&](const std::string& host) {
    return std::string(trim(files_.read(host + "/sys/class/infiniband/ibsim0/ports/1/lid")));
  };
  wait_until("there is a route", [&] {
    return shell(on(from, format("{} {}", built("daemons/run/smpquery nodeinfo"), lid_of(to))))
               .status == 0;
  });
}

}  // namespace stepmortem::test
