#include "recorder/perf/perf_records.h"

#include <linux/perf_event.h>
#include <sys/sysmacros.h>

#include <cstring>

namespace stepmortem::perf {
namespace {

// Yields zeros once it has run past the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}
  bool whole() const { return whole_; }

  std::string_view bytes(std::uint64_t count) {
    whole_ = whole_ && count <= rest_.size();
    const auto taken = rest_.substr(0, whole_ ? count : 0);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <typename Value>
  Value take() {
    Value value{};
    const auto taken = bytes(sizeof value);
    if (whole_) std::memcpy(&value, taken.data(), sizeof value);
    return value;
  }
  std::string_view text() { return bytes(rest_.find('\0')); }

 private:
  std::string_view rest_;
  bool whole_ = true;
};

template <typename Value>
Value field_at(std::string_view raw, std::size_t offset) {
  Reader reader(raw);
  reader.bytes(offset);
  return reader.take<Value>();
}

Record parse_map(Reader& reader) {
  Map map{reader.take<pid_t>()};
  reader.take<pid_t>();
  map.start = reader.take<std::uint64_t>();
  map.size = reader.take<std::uint64_t>();
  map.file_offset = reader.take<std::uint64_t>();
  const auto device = reader.take<std::array<std::uint32_t, 2>>();
  map.device = makedev(device[0], device[1]);
  map.inode = reader.take<std::uint64_t>();
  reader.bytes(16);  // This skips the generation, protection and flags.
  map.path = reader.text();
  return map;
}

Record parse_sample(Reader& reader, const Tracepoints& tracepoints) {
  Signal signal{reader.take<pid_t>(), reader.take<pid_t>()};
  reader.take<std::uint64_t>();
  const auto raw = reader.bytes(reader.take<std::uint32_t>());
  const auto tracepoint = field_at<std::uint16_t>(raw, 0);
  if (tracepoint == tracepoints.signal_generate)
    return Kill{field_at<pid_t>(raw, tracepoints.target_at), signal.pid,
                field_at<int>(raw, tracepoints.signal_at)};
  if (tracepoint == tracepoints.signal_deliver) {
    signal.number = field_at<int>(raw, tracepoints.signal_at);
    signal.code = field_at<int>(raw, tracepoints.code_at);
    signal.is_fatal = field_at<unsigned long>(raw, tracepoints.handler_at) == 0;
  } else if (tracepoint != 0) {
    return Exec{};
  }
  if (sampled::kMask == 0) return signal;
  const auto abi = reader.take<std::uint64_t>();
  if (abi != PERF_SAMPLE_REGS_ABI_64) return signal;
  const auto registers = reader.take<std::array<std::uint64_t, sampled::kCount>>();
  const auto room = reader.bytes(reader.take<std::uint64_t>());
  if (room.empty()) return signal;
  signal.registers = registers;
  signal.stack = room.substr(0, reader.take<std::uint64_t>());
  return signal;
}

Record parse_body(const perf_event_header& header, Reader& reader, const Tracepoints& tracepoints) {
  switch (header.type) {
    case PERF_RECORD_FORK:
      return Fork{reader.take<pid_t>(), reader.take<pid_t>(), reader.take<pid_t>()};
    case PERF_RECORD_EXIT: {
      const auto ids = reader.take<std::array<pid_t, 3>>();
      return Exit{ids[0], ids[2]};
    }
    case PERF_RECORD_COMM:
      return Name{reader.take<pid_t>(), reader.take<pid_t>(), reader.text(),
                  (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
    case PERF_RECORD_MMAP2: return parse_map(reader);
    case PERF_RECORD_SAMPLE: return parse_sample(reader, tracepoints);
    case PERF_RECORD_LOST: return Lost{};
    default: return {};
  }
}

}  // namespace

Record parse_record(std::string_view bytes, const Tracepoints& tracepoints) {
  Reader reader(bytes);
  const auto header = reader.take<perf_event_header>();
  Record record = parse_body(header, reader, tracepoints);
  return reader.whole() ? record : Record();
}

}  // namespace stepmortem::perf
