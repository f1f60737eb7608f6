#pragma once

#include <string>

#include "tests/support/scratch.h"

namespace stepmortem::test {

// A directory of a made-up /sys.
class SysfsDirectory {
 public:
  SysfsDirectory(const Scratch& scratch, std::string name)
      : scratch_(scratch), name_(std::move(name)) {}

  const SysfsDirectory& set(const std::string& file, const std::string& value) const;
  const SysfsDirectory& remove(const std::string& file = "") const;
  std::string path(const std::string& file) const { return scratch_.path(name_ + "/" + file); }

 private:
  const Scratch& scratch_;
  std::string name_;
};

// Vendors' layouts, for SysRoot. What is added starts out healthy.
class FakeSysfs {
 public:
  FakeSysfs(const Scratch& scratch, std::string root);

  std::string root() const { return scratch_.path(root_); }
  SysfsDirectory adapter(const std::string& device) const;
  SysfsDirectory port(const std::string& device, int number = 1) const;
  SysfsDirectory interface(const std::string& name) const;

  SysfsDirectory add_infiniband_port(const std::string& device, int number = 1) const;
  SysfsDirectory add_roce_port(const std::string& device) const;
  SysfsDirectory add_ipoib(const std::string& name, const std::string& device, int port = 1) const;
  // Returns the function's directory, whose parent is its bridge.
  SysfsDirectory add_pci_function(const std::string& device, const std::string& address) const;
  void set_driver_table(const std::string& interface, bool joined) const;
  // Adds one of the kernel's own records to /dev/kmsg.
  void log_in_kernel(const std::string& message) const;
  void set_link(const std::string& device, bool up, int number = 1) const;
  // The port is down, and has never had a LID.
  void leave_uncabled(const std::string& device, int number = 1) const;

 private:
  const Scratch& scratch_;
  std::string root_;
};

}  // namespace stepmortem::test
