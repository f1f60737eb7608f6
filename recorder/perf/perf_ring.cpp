#include "recorder/perf/perf_ring.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace stepmortem {

void PerfRing::Unmap::operator()(perf_event_mmap_page* page) const {
  munmap(page, size);
}

PerfRing::PerfRing(UniqueFd event, perf_event_mmap_page* page, std::size_t size,
                   std::size_t header_size)
    : event_(std::move(event)),
      page_(page, Unmap{header_size + size}),
      data_(reinterpret_cast<const char*>(page) + header_size),
      size_(size) {}

Result<PerfRing> PerfRing::map(UniqueFd event, std::size_t size) {
  const auto page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* memory =
      mmap(nullptr, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
  if (memory == MAP_FAILED) return errno_error("map", "a perf ring");
  return PerfRing(std::move(event), static_cast<perf_event_mmap_page*>(memory), size, page_size);
}

template <typename Value>
Value PerfRing::value_at(std::uint64_t position) const {
  static_assert(sizeof(Value) == 8);
  Value value;
  std::memcpy(&value, data_ + position % size_, sizeof value);
  return value;
}

std::size_t PerfRing::refresh() {
  head_ = __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE);
  return size_ - (head_ - tail_);
}

std::optional<std::uint64_t> PerfRing::next_time() const {
  if (tail_ == head_) return std::nullopt;
  const auto header = value_at<perf_event_header>(tail_);
  // A sample starts with its pid and time, and any other record ends with them.
  return value_at<std::uint64_t>(tail_ +
                                 (header.type == PERF_RECORD_SAMPLE ? 16U : header.size - 8U));
}

std::string_view PerfRing::front(std::string& spare) const {
  const std::size_t length = value_at<perf_event_header>(tail_).size;
  const std::size_t start = tail_ % size_;
  if (start + length <= size_) return {data_ + start, length};
  return spare.assign(data_ + start, size_ - start).append(data_, start + length - size_);
}

void PerfRing::pop() {
  tail_ += value_at<perf_event_header>(tail_).size;
  __atomic_store_n(&page_->data_tail, tail_, __ATOMIC_RELEASE);
}

}  // namespace stepmortem
