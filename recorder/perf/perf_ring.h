// The reading end of the buffer into which the kernel writes a CPU's or a thread's records.
#pragma once

#include <linux/perf_event.h>

#include <memory>

#include "common/base/files.h"

namespace stepmortem {

class PerfRing {
 public:
  // `size` is a power of two, and at least a page.
  static Result<PerfRing> map(UniqueFd event, std::size_t size);
  int fd() const { return event_.get(); }
  // The mapping keeps the event alive, and in any epoll set that it is in.
  void close_fd() { event_.reset(); }

  // Sees what the kernel has written up to now. Returns the bytes that are still free.
  std::size_t refresh();
  // Returns the next record's time in nanoseconds of CLOCK_MONOTONIC, or nothing if none is left.
  std::optional<std::uint64_t> next_time() const;
  // The record stays valid until pop(). One that wraps around is put together in `spare`.
  std::string_view front(std::string& spare) const;
  void pop();

 private:
  struct Unmap {
    std::size_t size;
    void operator()(perf_event_mmap_page* page) const;
  };
  PerfRing(UniqueFd event, perf_event_mmap_page* page, std::size_t size, std::size_t header_size);
  // Records are aligned to 8 bytes, so no such value wraps around.
  template <typename Value>
  Value value_at(std::uint64_t position) const;

  UniqueFd event_;
  std::unique_ptr<perf_event_mmap_page, Unmap> page_;
  const char* data_;
  std::size_t size_;
  std::uint64_t head_ = 0;
  std::uint64_t tail_ = 0;
};

}  // namespace stepmortem
