// A ByteStream is input that is read once, block by block. Files, decompressors and archives each
// provide one, so that they can be stacked.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/result.h"

namespace stepmortem {

class ByteStream {
 public:
  // A source returns an empty block at the end. It is not called again after that, or after an
  // error.
  using Source = std::function<Result<std::string_view>()>;

  explicit ByteStream(Source source) : source_(std::move(source)) {}
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  // The block is valid until the next call. It is empty at the end, and after an error.
  std::string_view next() {
    if (!std::exchange(is_head_unread_, false)) return from_source();
    return head_;
  }

  // Returns enough of the start to recognise a format by, unless the stream is shorter. Call it
  // only before the first next().
  std::string_view head() {
    constexpr std::size_t kHeadBytes = 32;
    is_head_unread_ = true;
    while (head_.size() < kHeadBytes && !has_ended_) head_ += from_source();
    return head_;
  }

  const std::optional<Error>& error() const { return error_; }

 private:
  std::string_view from_source() {
    if (has_ended_) return {};
    const auto block = source_();
    if (!block) error_ = block.error();
    has_ended_ = !block || block->empty();
    return block.value_or({});
  }

  Source source_;
  std::string head_;
  bool is_head_unread_ = false;
  bool has_ended_ = false;
  std::optional<Error> error_;
};

}  // namespace stepmortem
