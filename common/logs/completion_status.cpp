#include "common/logs/completion_status.h"

#include <iterator>

namespace stepmortem {
namespace {

constexpr std::string_view kCheckProgram =
    "This is a defect in the program or its communication library, not in the fabric: check "
    "buffer sizes and lifetimes, and try another version or transport.";
constexpr std::string_view kCheckBothEnds =
    "Read the peer's log for the same moment, and the kernel log of both nodes.";
constexpr std::string_view kCheckPath =
    "The node that reports this is often the victim. Check that the peer is up and its process "
    "alive, then test the path with ibv_rc_pingpong.";

// The statuses are in the order of their numbers, which start at 1.
constexpr CompletionStatus kStatuses[] = {
    {"IBV_WC_LOC_LEN_ERR", 0x01, "local length", Blame::kApplication,
     "a message did not fit its buffer", kCheckProgram},
    {"IBV_WC_LOC_QP_OP_ERR", 0x02, "local qp operation", Blame::kApplication,
     "the queue pair could not carry out the request", kCheckProgram},
    {"IBV_WC_LOC_EEC_OP_ERR", 0, "local ee context operation|local eec operation",
     Blame::kApplication, "the end-to-end context could not carry out the request", kCheckProgram},
    {"IBV_WC_LOC_PROT_ERR", 0x04, "local protection|local protocol", Blame::kApplication,
     "a local buffer was not registered for this use",
     "Look for a buffer that was freed or never registered. With GPU memory, check the peer-memory "
     "module, the IOMMU and PCIe ACS."},
    {kFlushStatus, 0x05, "work request flushed|wr flushed", Blame::kUnknown,
     "requests were flushed from a connection that had already failed or closed",
     "A flush is only a consequence: look for the first error, here and on the peer."},
    {"IBV_WC_MW_BIND_ERR", 0x06, "memory management operation|memory window bind|memory bind",
     Blame::kApplication, "a memory window or registration failed", kCheckProgram},
    {"IBV_WC_BAD_RESP_ERR", 0x10, "bad response", Blame::kPeer,
     "the peer sent an unexpected response", kCheckBothEnds},
    {"IBV_WC_LOC_ACCESS_ERR", 0x11, "local access", Blame::kApplication,
     "an incoming write was not allowed", kCheckProgram},
    {"IBV_WC_REM_INV_REQ_ERR", 0x12, "remote invalid request|invalid request", Blame::kApplication,
     "the peer refused the request as invalid", kCheckProgram},
    {"IBV_WC_REM_ACCESS_ERR", 0x13, "remote access", Blame::kApplication,
     "the peer's memory was not registered for this access", kCheckProgram},
    {"IBV_WC_REM_OP_ERR", 0x14, "remote operation", Blame::kPeer,
     "the peer could not complete the request", kCheckBothEnds},
    {"IBV_WC_RETRY_EXC_ERR", 0x15, "transport retry|retry exceeded|retry count", Blame::kPeer,
     "the peer did not answer (retry count exceeded)", kCheckPath},
    {"IBV_WC_RNR_RETRY_EXC_ERR", 0x16, "rnr retry|receiver not ready|receive-no-ready",
     Blame::kPeer, "the peer had no receive buffer ready (RNR retry count exceeded)",
     "The path works, but the receiving process fell behind: look at its load and memory."},
    {"IBV_WC_LOC_RDD_VIOL_ERR", 0, "local rdd violation", Blame::kApplication,
     "the reliable datagram domain did not match", kCheckProgram},
    {"IBV_WC_REM_INV_RD_REQ_ERR", 0, "remote invalid rd request", Blame::kApplication,
     "the peer refused a reliable datagram", kCheckProgram},
    {"IBV_WC_REM_ABORT_ERR", 0x22, "aborted error|remote side aborted|operation aborted",
     Blame::kPeer, "the peer aborted the operation", kCheckBothEnds},
    {"IBV_WC_INV_EECN_ERR", 0, "invalid ee context number", Blame::kApplication,
     "the end-to-end context number was invalid", kCheckProgram},
    {"IBV_WC_INV_EEC_STATE_ERR", 0, "invalid ee context state", Blame::kApplication,
     "the end-to-end context was in the wrong state", kCheckProgram},
    {"IBV_WC_FATAL_ERR", 0, "fatal error", Blame::kNode, "the adapter failed",
     "Read this node's kernel log for the adapter's error."},
    {"IBV_WC_RESP_TIMEOUT_ERR", 0, "response timeout", Blame::kPeer, "the response timed out",
     kCheckPath},
    {"IBV_WC_GENERAL_ERR", 0, "general error", Blame::kUnknown, "the adapter gave no reason",
     kCheckBothEnds}};

bool is_spelled(const CompletionStatus& status, std::string_view text) {
  const auto starts = [&](auto way) {
    return equal_ignoring_case(text.substr(0, way.size()), way);
  };
  return any_of(split(status.prose, '|'), starts);
}

}  // namespace

const CompletionStatus* completion_status(std::string_view text) {
  if (const auto number = parse_integer<std::size_t>(text)) {
    return *number >= 1 && *number <= std::size(kStatuses) ? &kStatuses[*number - 1] : nullptr;
  }
  const auto name_start = text.find("_WC_");  // The kernel's names start with IB_WC_.
  return first_of(kStatuses, [&](const CompletionStatus& status) {
    return name_start == text.npos ? is_spelled(status, text)
                                   : text.substr(name_start) == status.name.substr(3);
  });
}

const CompletionStatus* completion_status_of_syndrome(unsigned syndrome) {
  return first_of(kStatuses, [&](auto& one) { return syndrome != 0 && one.syndrome == syndrome; });
}

std::string_view vendor_error_meaning(unsigned code) {
  // The vendor publishes no list. These are the codes that reports show with one status each.
  switch (code) {
    case 0x51:
    case 0x52:
    case 0x53: return "local memory protection";
    case 0x81: return "transport retries exhausted";
    case 0x87: return "receiver-not-ready retries exhausted";
    case 0x88: return "remote access refused";
    case 0x89: return "remote operation failed";
    case 0x8a: return "remote invalid request";
    case 0xf4:
    case 0xf5:
    case 0xf9: return "flushed";
    default: return "";
  }
}

}  // namespace stepmortem
