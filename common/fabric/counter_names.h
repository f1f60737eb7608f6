#pragma once

#include <string_view>

namespace stepmortem {

// A field of the PortCounters attribute, under the name that sysfs gives it.
struct ErrorCounter {
  std::string_view name;
  unsigned first_bit;
  unsigned bits;
};

constexpr std::string_view kLinkDowned = "link_downed";

constexpr ErrorCounter kErrorCounters[] = {
    {"symbol_error", 32, 16},
    {"link_error_recovery", 48, 8},
    {kLinkDowned, 56, 8},
    {"port_rcv_errors", 64, 16},
    {"port_rcv_remote_physical_errors", 80, 16},
    {"port_rcv_switch_relay_errors", 96, 16},
    {"port_xmit_discards", 112, 16},
    {"port_xmit_constraint_errors", 128, 8},
    {"port_rcv_constraint_errors", 136, 8},
    {"local_link_integrity_errors", 152, 4},
    {"excessive_buffer_overrun_errors", 156, 4},
    {"VL15_dropped", 176, 16},
};

// The drivers' counters of retries, time-outs and "receiver not ready", in hw_counters.
constexpr std::string_view kRetryCounters[] = {
    // mlx5
    "rnr_nak_retry_err", "out_of_buffer", "local_ack_timeout_err", "packet_seq_err",
    "implied_nak_seq_err", "out_of_sequence", "req_cqe_error", "req_rnr_retries_exceeded",
    "req_transport_retries_exceeded",
    // mlx4
    "sq_num_rnr", "rq_num_rnr", "sq_num_rree", "sq_num_to", "sq_num_tree", "sq_num_oos",
    // hfi1
    "RnrNak", "RcResend", "RcTimeOut", "RcSeqNak",
    // rxe
    "rcvd_rnr_err", "send_rnr_err", "retry_rnr_exceeded_err", "retry_exceeded_err",
    "completer_retry_err",
    // bnxt_re
    "rnr_naks_rcvd", "rx_out_of_buffer", "to_retransmits", "max_retry_exceeded",
    "seq_err_naks_rcvd",
    // irdma, efa
    "tcpRetransSegs", "rx_drops", "rdma_read_wr_err"};

}  // namespace stepmortem
