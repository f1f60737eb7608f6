#include "cli/files/text_stream.h"

#include <unicode/ucsdet.h>

#include "common/base/text.h"

namespace stepmortem {
namespace {

using namespace std::string_view_literals;

// These hold pieces of text, so reading them would find a part of what is there, or nothing.
std::string_view advice_for_binary(std::string_view head) {
  if (starts_with(head, "LPKSHHRH")) return "it is a binary journal; pipe journalctl --file to -";
  if (starts_with(head, "\177ELF") || starts_with(head, "KDUMP   "))
    return "it is a program or a dump; for a vmcore, pass the output of vmcore-dmesg";
  return "";
}

// The controls from BEL to CR, and ESC, count as text, because a console's log has them.
bool is_binary_control(char byte) {
  return (byte > '\0' && byte < '\a') || (byte > '\r' && byte < ' ' && byte != '\x1b');
}

}  // namespace

TextStream::TextStream(ByteStream& bytes, const std::string& name) : bytes_(bytes) {
  auto head = bytes_.head();
  if (const auto advice = advice_for_binary(head); !advice.empty())
    error_ = Error{format("cannot read {}: {}", name, advice)};
  // logrotate's copytruncate leaves a hole at the start, and zeros are valid UTF-32.
  head.remove_prefix(std::min(head.find_first_not_of('\0'), head.size()) / 4 * 4);
  head = head.substr(0, 4096);  // ICU tries some thirty encodings on all that it is given.
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), head.data(), static_cast<int>(head.size()), &status);
  const UCharsetMatch* guess = ucsdet_detect(detector.getAlias(), &status);
  // The rules match bytes, so only an encoding in which ASCII is not itself needs converting.
  const std::string encoding = guess ? ucsdet_getName(guess, &status) : "";
  if (starts_with(encoding, "UTF-") && encoding != "UTF-8" &&
      ucsdet_getConfidence(guess, &status) == 100) {
    from_.adoptInstead(ucnv_open(encoding.c_str(), &status));
    to_utf8_.adoptInstead(ucnv_open("UTF-8", &status));
  }
  if (U_FAILURE(status)) error_ = Error{format("cannot read {}: {}", name, u_errorName(status))};
}

std::string_view TextStream::next() {
  if (error_) return {};
  for (auto block = bytes_.next(); !block.empty(); block = bytes_.next()) {
    const auto text = from_.isValid() ? convert(block) : block;
    sample(text);
    if (!text.empty()) return text;
  }
  return {};
}

bool TextStream::looks_binary() const {
  // Of random, compressed or encrypted bytes, one in 11 is such a control.
  return sampled_controls_ * 40 > sampled_bytes_;
}

std::string_view TextStream::convert(std::string_view block) {
  // A byte can become three, and a character can have begun in the block before.
  converted_.resize(3 * block.size() + 16);
  char* to = converted_.data();
  const char* from = block.data();
  UErrorCode status = U_ZERO_ERROR;
  ucnv_convertEx(to_utf8_.getAlias(), from_.getAlias(), &to, to + converted_.size(), &from,
                 from + block.size(), pivot_.data(), &pivot_read_, &pivot_written_,
                 pivot_.data() + pivot_.size(), false, false, &status);
  return {converted_.data(), static_cast<std::size_t>(to - converted_.data())};
}

// Only the start of each block is counted, because counting all would take longer than the search.
void TextStream::sample(std::string_view text) {
  constexpr std::size_t kSampleBytes = 1024;
  // The bytes of a byte-order mark count as blank too.
  if (is_blank_) is_blank_ = text.find_first_not_of("\0 \t\r\n\xef\xbb\xbf"sv) == text.npos;
  for (const char byte : text.substr(0, kSampleBytes)) {
    sampled_bytes_ += byte != '\0';
    sampled_controls_ += is_binary_control(byte);
  }
}

}  // namespace stepmortem
