// Sends management datagrams, for the questions to switches and to the subnet administrator.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>

#include "common/base/result.h"
#include "common/fabric/snapshot.h"

namespace stepmortem {

// This is one management datagram. It can only be sent with the method Get, so it changes nothing.
class Datagram {
 public:
  static constexpr std::size_t kSize = 256;

  Datagram() = default;
  Datagram(std::uint8_t management_class, std::uint8_t class_version, std::uint16_t attribute);

  // Fields are big-endian, and offsets count in bytes from the start of the datagram.
  std::uint64_t field(std::size_t offset, std::size_t bytes) const;
  void set_field(std::size_t offset, std::size_t bytes, std::uint64_t value);

  std::uint16_t status() const;
  std::uint8_t* data() { return bytes_.data(); }
  const std::uint8_t* data() const { return bytes_.data(); }

 private:
  std::array<std::uint8_t, kSize> bytes_{};
};

struct Destination {
  int lid = 0;
  int service_level = 0;
};

enum class Tries { kOne = 1, kTwo };

// This opens a port through libibumad, which needs root and leaks its descriptor over exec. Use it
// inside a Child.
class MadPort {
 public:
  MadPort(const Port& port, int partition_index);
  MadPort(const MadPort&) = delete;
  MadPort& operator=(const MadPort&) = delete;
  ~MadPort();

  // `timeout` is for each try. The error's code is ETIMEDOUT if the request went out and nothing
  // came back.
  Result<Datagram> get(Datagram request, Destination to, std::chrono::milliseconds timeout,
                       Tries tries = Tries::kTwo);

 private:
  int agent_for(const Datagram& request);

  int handle_;
  int partition_index_;
  std::map<std::uint64_t, int> agents_;
  std::uint32_t transaction_ = 0;
};

}  // namespace stepmortem
