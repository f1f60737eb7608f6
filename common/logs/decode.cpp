#include "common/logs/decode.h"

#include <arpa/inet.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstring>

#include "common/base/exit_status.h"
#include "common/base/ranges.h"
#include "common/base/text.h"
#include "common/logs/completion_status.h"

namespace stepmortem {
namespace {

// A signal is recognised by its name, or by the wording that shells and launchers take from
// strsignal().
void normalise_signal(std::string& text) {
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    const auto name = signal_name(signal);
    if (starts_with(name, "SIG") && (text == name || text == strsignal(signal)))
      text = std::to_string(signal);
  }
}

std::optional<std::uint64_t> hex_field(const Fields& fields, std::string_view name) {
  return parse_integer<std::uint64_t>(field(fields, name), 16);
}

void replace_first(std::string& text, std::string_view from, std::string_view to) {
  if (const auto at = text.find(from); at != text.npos) text.replace(at, from.size(), to);
}

void normalise_numbers(Fields& fields) {
  for (auto entry = fields.begin(); entry != fields.end();) {
    auto& [name, value] = *entry;
    const bool is_hex = ends_with(name, "_hex");
    if (is_hex || (is_number_field(name) && starts_with(value, "0x"))) {
      const auto number = parse_integer<std::uint64_t>(value, 16);
      if (number) value = std::to_string(*number);
      if (number && is_hex) fields[name.substr(0, name.size() - 4)] = value;
    } else if (is_number_field(name)) {
      replace_first(value, "- ", "-");  // The line was wrapped after the sign.
    }
    entry = is_hex ? fields.erase(entry) : std::next(entry);
  }
}

void normalise_status(Fields& fields) {
  const auto* status = completion_status(field(fields, "wc_status"));
  if (const auto syndrome = hex_field(fields, "cqe_syndrome"); syndrome && !status) {
    status = completion_status_of_syndrome(static_cast<unsigned>(*syndrome));
  }
  if (status) fields["wc_status"] = status->name;
}

void normalise_peer(std::string& peer) {
  // List archives hide '@', and LNet puts its process number before a NID.
  replace_first(peer, " at ", "@");
  replace_first(peer, "@ ", "@");
  if (starts_with(peer, "12345-")) peer.erase(0, 6);
}

// "virtual int fem::Mesh::split(int) const" is fem::Mesh::split.
void normalise_function(Fields& fields) {
  const std::string signature(field(fields, "function"));
  std::size_t start = 0;
  int depth = 0;  // This counts the open brackets of template arguments.
  for (std::size_t index = 0; index < signature.size(); ++index) {
    const char letter = signature[index];
    depth += (letter == '<') - (letter == '>');
    if (depth == 0 && (letter == ' ' || letter == '*' || letter == '&')) start = index + 1;
    if (depth == 0 && letter == '(' && index > start) {
      fields["function"] = signature.substr(start, index - start);
      fields["signature"] = signature;
      return;
    }
  }
}

// Shells write "run.sh: line 12", "run.sh: 12" or "run.sh:cd:12". These are not the fields `file`
// and `line`, which would pass for the place of an assertion that the same finding reports.
void locate_in_script(Fields& fields) {
  const std::string place(field(fields, "script_place"));
  if (place.empty()) return;
  fields.erase("script_place");
  fields["script"] = place.substr(0, place.find(':'));
  fields["script_line"] = place.substr(place.find_last_of(": ") + 1);
}

// The bracket of a segfault line describes the mapping, which need not hold the instruction.
void locate_crash(Fields& fields) {
  const auto ip = hex_field(fields, "ip");
  const auto start = hex_field(fields, "mapping_start");
  const auto size = hex_field(fields, "mapping_size");
  if (!ip || !start || !size) return;
  if (*ip >= *start && *ip - *start < *size) {
    fields["offset"] = format("{:#x}", hex_field(fields, "file_offset").value_or(*ip - *start));
    return;
  }
  for (const char* name : {"module", "mapping_start", "mapping_size", "file_offset"}) {
    fields.erase(name);
  }
}

std::string page_fault_text(std::uint64_t code) {
  const char* access = (code & 0x10) ? "executing" : (code & 0x2) ? "writing" : "reading";
  const char* page = (code & 0x20)  ? "memory barred by a protection key"
                     : (code & 0x1) ? "protected memory"
                                    : "unmapped memory";
  return format("{} {}", access, page);
}

std::string join_status_text(int status) {
  switch (-status) {
    case EAGAIN: return "the port has no usable address for the subnet manager";
    case ETIMEDOUT: return "the subnet administrator did not answer";
    case EINVAL: return "refused: no such group, or its P_Key, MTU or rate does not fit";
    case ENETRESET: return "a port event ended the membership";
    default: return "";
  }
}

// The meanings come from FlexNet's table of error codes.
std::string_view licence_error_text(int code) {
  constexpr std::pair<int, std::string_view> kMeanings[] = {
      {-1, "no licence file was found"},
      {-4, "all seats are in use"},
      {-5, "no licence has this feature"},
      {-9, "the licence is for another host"},
      {-10, "the licence has expired"},
      {-15, "no connection to the server"},
      {-16, "no reply from the server"},
      {-18, "the server does not have this feature"},
      {-87, "the user or group is at its limit of seats"},
      {-96, "the server's machine is down or unknown"},
      {-97, "the vendor's daemon is down"}};
  const auto* known = first_of(kMeanings, [&](const auto& one) { return one.first == code; });
  return known ? known->second : "";
}

void describe_licence(Fields& fields) {
  const auto code = parse_integer<int>(field(fields, "licence_error"));
  if (const auto text = licence_error_text(code.value_or(0)); !text.empty())
    fields["status_text"] = text;
}

void describe_status(Fields& fields) {
  auto status = parse_integer<short>(field(fields, "status"));
  if (const auto code = parse_integer<short>(field(fields, "errno")))
    status = static_cast<short>(-*code);
  if (!status || *status >= 0) return;
  char buffer[128];
  const std::string special = fields.count("mgid") ? join_status_text(*status) : "";
  fields["status_text"] = special.empty() ? strerror_r(-*status, buffer, sizeof buffer) : special;
}

// By RFC 4391, a group's GID holds ff, the flags and scope, 401b or 601b, the P_Key, and the low
// bits of the IP group.
void describe_group(Fields& fields) {
  unsigned char mgid[16];
  if (inet_pton(AF_INET6, std::string(field(fields, "mgid")).c_str(), mgid) != 1) return;
  const bool is_ipv4 = mgid[2] == 0x40;
  if (mgid[3] != 0x1b || (!is_ipv4 && mgid[2] != 0x60)) return;
  const bool is_broadcast = is_ipv4 && std::memcmp(mgid + 12, "\xff\xff\xff\xff", 4) == 0;
  fields["pkey"] = format("{:#06x}", mgid[4] << 8 | mgid[5]);
  fields["group"] = is_broadcast ? "broadcast" : is_ipv4 ? "IPv4 multicast" : "IPv6 multicast";
}

// The meanings come from NVIDIA's catalogue of Xids.
std::string_view xid_text(int xid) {
  constexpr std::pair<int, std::string_view> kMeanings[] = {
      {13, "an exception in its graphics engine"},
      {31, "a bad address"},
      {43, "its work was stopped"},
      {45, "a program's work was cleared away"},
      {48, "an uncorrectable memory error"},
      {62, "its firmware halted"},
      {63, "a row of memory is to be retired"},
      {64, "a row of memory could not be retired"},
      {74, "an NVLink error"},
      {79, "it has fallen off the bus"},
      {92, "many corrected memory errors"},
      {94, "a memory error that hit one process"},
      {95, "an uncontained memory error"},
      {109, "a context switch timed out"},
      {119, "its firmware does not answer"},
      {120, "its firmware crashed"},
      {140, "an unrecovered memory error"},
      {143, "it failed to initialise"}};
  if (xid >= 144 && xid <= 150) return "an NVLink error";
  const auto* known = first_of(kMeanings, [&](const auto& one) { return one.first == xid; });
  return known ? known->second : "";
}

std::string_view advice_for_dead_rank(int signal) {
  if (signal == SIGKILL)
    return "Something killed it: Slurm, the launcher, or the kernel for lack of memory. Read the "
           "job's "
           "earlier output and that node's kernel log.";
  if (is_crash_signal(signal)) return "Get its stack from \"stepmortem show\" or from a core.";
  if (signal == SIGXCPU) return "It used up its limit of CPU time: print ulimit -t inside a job.";
  if (signal == SIGXFSZ)
    return "A file reached the limit on its size: print ulimit -f inside a job.";
  return "Read the job's earlier output for the reason.";
}

std::string_view advice_for_crash(int signal) {
  if (signal == SIGILL)
    return "The program or a library was most likely built for a newer CPU than this node has.";
  if (signal == SIGBUS)
    return "See whether /dev/shm was full, or the program or a mapped file was changed as it ran.";
  return "Get a backtrace from its core. The node's kernel log may name the module and the offset.";
}

void describe_error(Fields& fields) {
  constexpr std::size_t kLongestMessage = 200;
  if (const auto message = fields.find("message"); message != fields.end())
    message->second = cut_at_word(message->second, kLongestMessage);
  if (fields.count("file") > 0 && fields.count("line") > 0)
    fields["place"] = format("{}:{}", base_name(fields["file"]), fields["line"]);
  else if (fields.count("script") > 0)
    fields["place"] = format("{}:{}", fields["script"], fields["script_line"]);
  if (const auto text = xid_text(parse_integer<int>(field(fields, "xid")).value_or(0));
      !text.empty())
    fields["xid_text"] = text;
}

void describe_completion(Fields& fields) {
  if (const auto* status = completion_status(field(fields, "wc_status"))) {
    fields["wc_text"] = status->meaning;
  }
  if (const auto code = parse_integer<unsigned>(field(fields, "vendor_err"))) {
    const auto meaning = vendor_error_meaning(*code);
    fields["vendor_text"] = format("{:#x}{}{}", *code, meaning.empty() ? "" : ", ", meaning);
  }
}

}  // namespace

void normalise_fields(Fields& fields) {
  normalise_numbers(fields);
  normalise_status(fields);
  normalise_function(fields);
  locate_crash(fields);
  locate_in_script(fields);
  if (const auto peer = fields.find("peer"); peer != fields.end()) normalise_peer(peer->second);
  if (const auto named = fields.find("signal"); named != fields.end())
    normalise_signal(named->second);
}

void describe_fields(Fields& fields) {
  describe_status(fields);
  describe_licence(fields);
  describe_group(fields);
  describe_completion(fields);
  describe_error(fields);
  if (const auto code = hex_field(fields, "fault_code"))
    fields["fault_text"] = page_fault_text(*code);
  if (const auto address = hex_field(fields, "address"))
    fields["address"] = format("{:#x}", *address);
  const auto signal = signal_name(parse_integer<int>(field(fields, "signal")).value_or(0));
  if (starts_with(signal, "SIG")) fields["signal_name"] = signal;
}

void add_advice(Fields& fields) {
  const auto* status = completion_status(field(fields, "wc_status"));
  fields["wc_advice"] = status ? status->advice : "Read the peer's log for the same moment.";
  const int signal = parse_integer<int>(field(fields, "signal")).value_or(0);
  fields["signal_advice"] = advice_for_dead_rank(signal);
  fields["crash_advice"] = advice_for_crash(signal);
}

bool is_decoded_field(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "wc_status", "wc_text",  "wc_advice",     "vendor_text",  "status_text",
      "pkey",      "group",    "offset",        "signal_name",  "fault_text",
      "place",     "xid_text", "signal_advice", "crash_advice", "script_line"};
  return has(kNames, name);
}

bool is_number_field(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "pid",          "rank",       "signal",    "port",    "line",        "status",
      "job",          "vendor_err", "exit_code", "seconds", "cpu",         "error",
      "milliseconds", "xid",        "sxid",      "errno",   "script_line", "licence_error"};
  return has(kNames, name);
}

}  // namespace stepmortem
