// The counters that the probes read. ErrorRate= may name those that count errors.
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
constexpr std::string_view kSymbolErrors = "symbol_error";

constexpr ErrorCounter kErrorCounters[] = {
    {kSymbolErrors, 32, 16},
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

// Those of them that show damage on the cable. The others show congestion, routing or partitions.
constexpr std::string_view kLinkErrorCounters[] = {
    kSymbolErrors,     "link_error_recovery",         kLinkDowned,
    "port_rcv_errors", "local_link_integrity_errors", "excessive_buffer_overrun_errors"};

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
    // irdma
    "tcpRetransSegs",
    // efa
    "rx_drops", "rdma_read_wr_err", "retrans_timeout_events", "unresponsive_remote_events",
    "impaired_remote_conn_events"};

// Those of them that say that a packet got no answer. A receiver that is not ready does answer.
constexpr std::string_view kTimeoutCounters[] = {"local_ack_timeout_err", "sq_num_to", "RcTimeOut",
                                                 "to_retransmits", "retrans_timeout_events"};
// These say that a connection gave up for that reason.
constexpr std::string_view kGiveUpCounters[] = {"req_transport_retries_exceeded", "sq_num_tree",
                                                "retry_exceeded_err", "max_retry_exceeded",
                                                "unresponsive_remote_events"};

// The drivers' counters of congestion control on RoCE, in hw_counters. They rise on a healthy
// fabric too.
constexpr std::string_view kCongestionCounters[] = {
    // mlx5
    "np_cnp_sent", "rp_cnp_handled", "np_ecn_marked_roce_packets", "roce_adp_retrans",
    // bnxt_re
    "tx_cnp_pkts", "rx_cnp_pkts", "rx_ecn_marked_pkts",
    // irdma
    "cnpSent", "cnpHandled", "RxECNMrkd"};

// How often an Ethernet link went down, as the kernel, a bond and mlx5's firmware count it.
constexpr std::string_view kCarrierDowns = "carrier_down_count";
constexpr std::string_view kBondLinkFailures = "link_failure_count";
constexpr std::string_view kPhysicalLinkDowns = "link_down_events_phy";

// These count damaged or dropped Ethernet frames. Bits that FEC corrected are normal, and are not
// read.
constexpr std::string_view kCrcErrors = "rx_crc_errors";          // In the interface's statistics.
constexpr std::string_view kIcrcErrors = "rx_icrc_encapsulated";  // In mlx5's hw_counters.
// These three are among mlx5's ethtool statistics.
constexpr std::string_view kFecErrors = "rx_pcs_symbol_err_phy";
constexpr std::string_view kPhysicalDiscards = "rx_discards_phy";
constexpr std::string_view kPauseStorms = "tx_pause_storm_error_events";
// The adapter had no room for these frames, or stalled. A new cable would not help.
constexpr std::string_view kStallCounters[] = {kPhysicalDiscards, kPauseStorms};
constexpr std::string_view kEthernetErrorCounters[] = {kCrcErrors, kIcrcErrors, kFecErrors,
                                                       kPhysicalDiscards, kPauseStorms};

}  // namespace stepmortem
