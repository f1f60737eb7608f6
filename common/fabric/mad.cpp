#include "common/fabric/mad.h"

#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <vector>

namespace stepmortem {
namespace {

// The kernel keeps the upper half of the transaction id for itself.
constexpr std::size_t kOwnTransactionId = offsetof(umad_hdr, tid) + 4;

std::uint64_t class_of(const Datagram& datagram) {
  return datagram.field(offsetof(umad_hdr, mgmt_class), 1);
}

}  // namespace

Datagram::Datagram(std::uint8_t management_class, std::uint8_t class_version,
                   std::uint16_t attribute) {
  set_field(offsetof(umad_hdr, base_version), 1, UMAD_BASE_VERSION);
  set_field(offsetof(umad_hdr, mgmt_class), 1, management_class);
  set_field(offsetof(umad_hdr, class_version), 1, class_version);
  set_field(offsetof(umad_hdr, attr_id), 2, attribute);
}

std::uint64_t Datagram::field(std::size_t offset, std::size_t bytes) const {
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < bytes; ++index)
    value = value << 8 | bytes_.at(offset + index);
  return value;
}

void Datagram::set_field(std::size_t offset, std::size_t bytes, std::uint64_t value) {
  for (; bytes > 0; value >>= 8) bytes_.at(offset + --bytes) = static_cast<std::uint8_t>(value);
}

std::uint16_t Datagram::status() const {
  constexpr std::uint64_t kWithoutDirectionBit = 0x7fff;
  return static_cast<std::uint16_t>(field(offsetof(umad_hdr, status), 2) & kWithoutDirectionBit);
}

MadPort::MadPort(const Port& port, int partition_index)
    : handle_(umad_init() == 0 ? umad_open_port(port.device.c_str(), port.number) : -1),
      partition_index_(partition_index),
      transaction_(static_cast<std::uint32_t>(getpid()) << 10) {}

MadPort::~MadPort() {
  if (handle_ >= 0) umad_close_port(handle_);
}

int MadPort::agent_for(const Datagram& request) {
  const auto [agent, is_new] = agents_.emplace(class_of(request), -1);
  if (is_new && handle_ >= 0) {
    const auto version = request.field(offsetof(umad_hdr, class_version), 1);
    agent->second = umad_register(handle_, static_cast<int>(agent->first),
                                  static_cast<int>(version), 0, nullptr);
  }
  return agent->second;
}

Result<Datagram> MadPort::get(Datagram request, Destination to, std::chrono::milliseconds timeout,
                              Tries tries) {
  const int agent = agent_for(request);
  if (agent < 0) return Error{"the port takes no management datagrams of this class"};
  request.set_field(offsetof(umad_hdr, method), 1, UMAD_METHOD_GET);
  request.set_field(kOwnTransactionId, 4, ++transaction_);

  std::vector<char> buffer(sizeof(ib_user_mad) + Datagram::kSize);
  std::memcpy(umad_get_mad(buffer.data()), request.data(), Datagram::kSize);
  if (class_of(request) == UMAD_CLASS_SUBN_DIRECTED_ROUTE) {
    umad_set_addr(buffer.data(), to.lid, 0, 0, 0);
  } else {
    umad_set_addr(buffer.data(), to.lid, 1, to.service_level, static_cast<int>(UMAD_QKEY));
    umad_set_pkey(buffer.data(), partition_index_);
  }
  const auto wait = static_cast<int>(timeout.count());
  const int retries = static_cast<int>(tries) - 1;
  if (umad_send(handle_, agent, buffer.data(), Datagram::kSize, wait, retries) != 0) {
    return Error{"the datagram could not be sent"};
  }

  // The kernel hands the request back when it gives up; a simulator never does.
  const auto deadline = Deadline::after(timeout * (retries + 1) + std::chrono::milliseconds(100));
  while (!deadline.passed()) {
    int length = Datagram::kSize;
    if (umad_recv(handle_, buffer.data(), &length, std::max(deadline.poll_timeout(), 1)) < 0) break;
    Datagram reply;
    std::memcpy(reply.data(), umad_get_mad(buffer.data()), Datagram::kSize);
    if (reply.field(kOwnTransactionId, 4) != transaction_) continue;
    if (umad_status(buffer.data()) != 0) break;
    return reply;
  }
  return Error{"no answer", ETIMEDOUT};
}

}  // namespace stepmortem
