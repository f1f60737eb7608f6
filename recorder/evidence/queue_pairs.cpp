#include "recorder/evidence/queue_pairs.h"

#include <infiniband/verbs.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>

#include <array>

namespace stepmortem {
namespace {

constexpr std::size_t kMostListed = 64;

using Attributes = std::array<nlattr*, RDMA_NLDEV_ATTR_MAX>;
using Take = std::function<void(const Attributes&)>;

int take_reply(nl_msg* reply, void* take) {
  Attributes attributes{};
  if (nlmsg_parse(nlmsg_hdr(reply), 0, attributes.data(), RDMA_NLDEV_ATTR_MAX - 1, nullptr) == 0) {
    (*static_cast<Take*>(take))(attributes);
  }
  return NL_OK;
}

void dump(int command, std::optional<std::uint32_t> device, Take take) {
  const Owned<nl_sock, nl_socket_free> socket(nl_socket_alloc());
  const Owned<nl_msg, nlmsg_free> request(
      nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP));
  if (!socket || !request || nl_connect(socket.get(), NETLINK_RDMA) != 0) return;
  if (device) nla_put_u32(request.get(), RDMA_NLDEV_ATTR_DEV_INDEX, *device);
  nl_socket_disable_auto_ack(socket.get());
  nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, take_reply, &take);
  if (nl_send_auto(socket.get(), request.get()) >= 0) nl_recvmsgs_default(socket.get());
}

std::optional<event::QueuePair> describe_if_in_error(nlattr* entry,
                                                     const std::set<pid_t>& processes) {
  Attributes pair{};
  if (nla_parse_nested(pair.data(), RDMA_NLDEV_ATTR_MAX - 1, entry, nullptr) != 0)
    return std::nullopt;
  const int state =
      pair[RDMA_NLDEV_ATTR_RES_STATE] ? nla_get_u8(pair[RDMA_NLDEV_ATTR_RES_STATE]) : 0;
  if (state != IBV_QPS_ERR && state != IBV_QPS_SQE) return std::nullopt;
  const auto number = [&](std::size_t type) {
    return pair[type] ? std::optional(nla_get_u32(pair[type])) : std::nullopt;
  };
  nlattr* module = pair[RDMA_NLDEV_ATTR_RES_KERN_NAME];
  const auto pid = number(RDMA_NLDEV_ATTR_RES_PID);
  if (!module && processes.count(static_cast<pid_t>(pid.value_or(0))) == 0) return std::nullopt;
  return event::QueuePair{state == IBV_QPS_ERR ? "ERR" : "SQE",
                          "",
                          module ? nla_get_string(module) : "",
                          number(RDMA_NLDEV_ATTR_RES_LQPN),
                          number(RDMA_NLDEV_ATTR_RES_RQPN),
                          number(RDMA_NLDEV_ATTR_PORT_INDEX),
                          pid};
}

event::QueuePairs find_queue_pairs_in_error(const std::set<pid_t>& processes) {
  std::map<std::uint32_t, std::string> devices;
  dump(RDMA_NLDEV_CMD_GET, std::nullopt, [&](const Attributes& device) {
    if (!device[RDMA_NLDEV_ATTR_DEV_INDEX] || !device[RDMA_NLDEV_ATTR_DEV_NAME]) return;
    devices[nla_get_u32(device[RDMA_NLDEV_ATTR_DEV_INDEX])] =
        nla_get_string(device[RDMA_NLDEV_ATTR_DEV_NAME]);
  });
  event::QueuePairs found;
  for (const auto& device : devices) {
    dump(RDMA_NLDEV_CMD_RES_QP_GET, device.first, [&](const Attributes& reply) {
      nlattr* table = reply[RDMA_NLDEV_ATTR_RES_QP];
      int left = table ? nla_len(table) : 0;
      for (auto* entry = table ? static_cast<nlattr*>(nla_data(table)) : nullptr;
           nla_ok(entry, left); entry = nla_next(entry, &left)) {
        auto pair = describe_if_in_error(entry, processes);
        if (!pair || ++found.count > kMostListed) continue;
        pair->device = device.second;
        found.listed.push_back(std::move(*pair));
      }
    });
  }
  return found;
}

}  // namespace

void record_queue_pairs_once(const StepPointer& step, const std::set<pid_t>& processes) {
  const Config& config = step->config();
  if (std::exchange(step->queue_pairs_were_read, true)) return;
  // Without an adapter, asking would only make the kernel load its RDMA modules.
  if (!reads_live_devices(config) || !path_exists("/sys/class/infiniband")) return;
  const auto probe = [processes] { return find_queue_pairs_in_error(processes); };
  const auto record = [step](const Result<event::QueuePairs>& found) {
    if (!found)
      return step->note("The queue pairs could not be read: " + found.error().message + ".");
    if (found->count != 0) step->write(*found);
  };
  step->submit(
      question("queue pairs", config.probe_timeout, as_root<event::QueuePairs>(probe), record));
}

}  // namespace stepmortem
