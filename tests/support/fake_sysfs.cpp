#include "tests/support/fake_sysfs.h"

#include <algorithm>

#include "common/base/checksum.h"
#include "common/base/clock.h"
#include "common/base/text.h"

namespace stepmortem::test {
namespace {

// The last three bytes of a port's GUID.
std::uint32_t serial_of(const std::string& device, int port) {
  return checksum(format("{}:{}", device, port)) & 0xffffff;
}

}  // namespace

const SysfsDirectory& SysfsDirectory::set(const std::string& file, const std::string& value) const {
  scratch_.write(name_ + "/" + file, value + "\n");
  return *this;
}

const SysfsDirectory& SysfsDirectory::remove(const std::string& file) const {
  scratch_.remove(file.empty() ? name_ : name_ + "/" + file);
  return *this;
}

FakeSysfs::FakeSysfs(const Scratch& scratch, std::string root)
    : scratch_(scratch), root_(std::move(root)) {
  interface("lo").set("type", "772");
}

SysfsDirectory FakeSysfs::adapter(const std::string& device) const {
  return {scratch_, format("{}/sys/class/infiniband/{}", root_, device)};
}

SysfsDirectory FakeSysfs::port(const std::string& device, int number) const {
  return adapter(format("{}/ports/{}", device, number));
}

SysfsDirectory FakeSysfs::interface(const std::string& name) const {
  return {scratch_, format("{}/sys/class/net/{}", root_, name)};
}

SysfsDirectory FakeSysfs::add_infiniband_port(const std::string& device, int number) const {
  const std::uint32_t serial = serial_of(device, number);
  adapter(device).set("fw_ver", "20.39.1002").set("board_id", "MT_0000000223");
  set_link(device, true, number);
  return port(device, number)
      .set("link_layer", "InfiniBand")
      .set("rate", "200 Gb/sec (4X HDR)")
      .set("lid", "0x11")
      .set("sm_lid", "0x1")
      .set("gids/0",
           format("fe80:0000:0000:0000:0002:c903:00{:02x}:{:04x}", serial >> 16, serial & 0xffff))
      .set("counters/symbol_error", "0")
      .set("counters/link_downed", "0")
      .set("hw_counters/rnr_nak_retry_err", "0");
}

SysfsDirectory FakeSysfs::add_roce_port(const std::string& device) const {
  return add_infiniband_port(device)
      .set("link_layer", "Ethernet")
      .set("rate", "25 Gb/sec (1X EDR)")
      .set("lid", "0x0")
      .set("sm_lid", "0x0");
}

SysfsDirectory FakeSysfs::add_ipoib(const std::string& name, const std::string& device,
                                    int port) const {
  const std::uint32_t serial = serial_of(device, port);
  return interface(name)
      .set("type", "32")
      .set("flags", "0x1003")
      .set("carrier", "1")
      .set("address",
           format("00:00:10:49:fe:80:00:00:00:00:00:00:00:02:c9:03:00:{:02x}:{:02x}:{:02x}",
                  serial >> 16, serial >> 8 & 0xff, serial & 0xff))
      .set("broadcast", "00:ff:ff:ff:ff:12:40:1b:ff:ff:00:00:00:00:00:00:ff:ff:ff:ff");
}

SysfsDirectory FakeSysfs::add_pci_function(const std::string& device,
                                           const std::string& address) const {
  const auto name = format("{}/sys/devices/bridge-of-{}/{}", root_, device, address);
  scratch_.link(format("{}/sys/class/infiniband/{}/device", root_, device), scratch_.path(name));
  SysfsDirectory function(scratch_, name);
  for (const std::string link : {"current", "max", "../max"}) {
    function.set(link + "_link_speed", "16.0 GT/s PCIe").set(link + "_link_width", "16");
  }
  return function;
}

void FakeSysfs::set_driver_table(const std::string& interface, bool joined) const {
  scratch_.write(format("{}/sys/kernel/debug/ipoib/{}_mcg", root_, interface),
                 format("GID: ff12:401b:ffff:0:0:0:0:fb\n  created: 4294893000\n  queuelen: 0\n"
                        "  complete: no\n  send_only: yes\n\n"
                        "GID: ff12:401b:ffff:0:0:0:ffff:ffff\n  created: 4294892000\n"
                        "  queuelen: 0\n  complete: {}\n  send_only: no\n\n",
                        joined ? "yes" : "no"));
}

void FakeSysfs::log_in_kernel(const std::string& message) const {
  const auto log = root_ + "/dev/kmsg";
  const auto earlier = scratch_.read(log);
  scratch_.append(log, format("3,{},{},-;{}\n", std::count(earlier.begin(), earlier.end(), '\n'),
                              uptime().count(), message));
}

void FakeSysfs::set_link(const std::string& device, bool up, int number) const {
  port(device, number)
      .set("phys_state", up ? "5: LinkUp" : "2: Polling")
      .set("state", up ? "4: ACTIVE" : "1: DOWN");
}

void FakeSysfs::leave_uncabled(const std::string& device, int number) const {
  set_link(device, false, number);
  port(device, number).set("lid", "0xffff");
}

}  // namespace stepmortem::test
