#include "recorder/evidence/port_watch.h"

#include <infiniband/verbs.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <poll.h>

#include "common/fabric/probe.h"
#include "common/fabric/sysfs.h"
#include "recorder/loop/helpers.h"

namespace stepmortem {
namespace {

using event::Change;

std::optional<Change> change_of(ibv_event_type type) {
  switch (type) {
    case IBV_EVENT_PORT_ERR: return Change::kDown;
    case IBV_EVENT_PORT_ACTIVE: return Change::kActive;
    case IBV_EVENT_DEVICE_FATAL: return Change::kFatal;
    case IBV_EVENT_LID_CHANGE: return Change::kLid;
    case IBV_EVENT_PKEY_CHANGE: return Change::kPkey;
    case IBV_EVENT_SM_CHANGE: return Change::kSm;
    case IBV_EVENT_CLIENT_REREGISTER: return Change::kReregister;
    default: return std::nullopt;
  }
}

// Runs in the child, whose end frees all that it opens.
class PortListener {
 public:
  PortListener(const Config& config, const Reply<event::PortEvent>& reply)
      : config_(config), reply_(reply) {}

  void run() {
    listen_to_links();
    const Snapshot latest = read_published_snapshot(config_);
    ibv_device** devices = ibv_get_device_list(nullptr);
    for (; devices && *devices; ++devices) {
      // An adapter that is ignored, or carries no job's traffic, has no ports there.
      const Adapter* known = find_adapter(latest, ibv_get_device_name(*devices));
      if (known && known->reading == Reading::kDone && known->ports.empty()) continue;
      if (ibv_context* adapter = ibv_open_device(*devices)) adapters_.push_back(adapter);
    }
    std::vector<pollfd> sources = {{links_ ? nl_socket_get_fd(links_) : -1, POLLIN, 0}};
    for (const auto* adapter : adapters_) sources.push_back({adapter->async_fd, POLLIN, 0});
    while (poll(sources.data(), sources.size(), -1) >= 0 || errno == EINTR) {
      if (sources[0].revents != 0) nl_recvmsgs_default(links_);
      for (std::size_t index = 1; index < sources.size(); ++index) {
        if (sources[index].revents != 0 && !take_adapter_event(adapters_[index - 1])) {
          sources[index].fd = -1;
        }
      }
    }
  }

 private:
  void report(const std::string& object, Change change) const {
    if (!is_ignored(config_, object)) reply_(event::PortEvent{object, change, wall_time()});
  }

  bool take_adapter_event(ibv_context* adapter) const {
    ibv_async_event event{};
    if (ibv_get_async_event(adapter, &event) != 0) return false;
    if (const auto change = change_of(event.event_type)) {
      const std::string name = ibv_get_device_name(adapter->device);
      const bool is_whole = event.event_type == IBV_EVENT_DEVICE_FATAL;
      report(is_whole ? name : port_name(name, event.element.port_num), *change);
    }
    ibv_ack_async_event(&event);
    return true;
  }

  // The dump gives each carrier's present state, with which later messages are compared.
  void listen_to_links() {
    links_ = nl_socket_alloc();
    if (!links_ || nl_connect(links_, NETLINK_ROUTE) != 0) return;
    nl_socket_disable_seq_check(links_);
    nl_socket_modify_cb(links_, NL_CB_VALID, NL_CB_CUSTOM, take_link, this);
    nl_socket_add_membership(links_, RTNLGRP_LINK);
    ifinfomsg all{};
    nl_send_simple(links_, RTM_GETLINK, NLM_F_DUMP, &all, sizeof all);
  }

  static int take_link(nl_msg* message, void* listener) {
    auto& self = *static_cast<PortListener*>(listener);
    nlmsghdr* header = nlmsg_hdr(message);
    if (header->nlmsg_type != RTM_NEWLINK || !nlmsg_valid_hdr(header, sizeof(ifinfomsg)))
      return NL_OK;
    const auto* link = static_cast<const ifinfomsg*>(nlmsg_data(header));
    nlattr* name = nlmsg_find_attr(header, sizeof *link, IFLA_IFNAME);
    if (link->ifi_type != ARPHRD_INFINIBAND || !name) return NL_OK;
    const bool carrier = (link->ifi_flags & IFF_LOWER_UP) != 0;
    bool& known = self.carriers_.emplace(link->ifi_index, carrier).first->second;
    if (std::exchange(known, carrier) != carrier) {
      self.report(nla_get_string(name), carrier ? Change::kCarrierBack : Change::kCarrierLost);
    }
    return NL_OK;
  }

  const Config& config_;
  const Reply<event::PortEvent>& reply_;
  nl_sock* links_ = nullptr;
  std::vector<ibv_context*> adapters_;
  std::map<int, bool> carriers_;
};

}  // namespace

void PortWatch::start() {
  if (child_ || !reads_live_devices(config_) || is_stuck(last_child_)) return;
  if (list_directory(adapters_directory("")).value_or({}).empty()) return;
  const auto listen = [this](const Reply<event::PortEvent>& reply) {
    PortListener(config_, reply).run();
  };
  child_.emplace(ChildTask{"the watch on ports", std::nullopt, as_root<event::PortEvent>(listen)});
  last_child_ = child_->pid();
}

std::vector<event::PortEvent> PortWatch::take_events() {
  std::vector<event::PortEvent> events;
  if (!child_) return events;
  const bool listens = child_->read_output();
  for (const auto& event : take_answers<event::PortEvent>(child_->output())) {
    if (event) events.push_back(*event);
  }
  if (!listens) child_.reset();
  return events;
}

}  // namespace stepmortem
