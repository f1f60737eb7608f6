#include "common/logs/input/blanks.h"

#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr Replacement kTypography[] = {
    {"\xc2\xa0", " "},      {"\xef\xbb\xbf", ""},  {"\xe2\x80\x8b", ""},
    {"\xe2\x80\x98", "'"},  {"\xe2\x80\x99", "'"}, {"\xe2\x80\x9c", "\""},
    {"\xe2\x80\x9d", "\""}, {"\xe2\x80\x93", "-"}, {"\xe2\x88\x92", "-"}};

}  // namespace

std::string squeeze_blanks(std::string_view text) {
  std::string squeezed(text.size(), ' ');
  char* const start = squeezed.data();
  char* end = start;
  bool after_blank = true;
  while (!text.empty()) {
    char letter = text[0];
    if ((letter & 0x80) == 0) {
      text.remove_prefix(1);
    } else if (const auto replaced = take_replacement(text, kTypography); !replaced.empty()) {
      letter = replaced[0];
    } else {
      continue;
    }
    const bool is_blank = static_cast<unsigned char>(letter) <= ' ';
    *end = is_blank ? ' ' : letter;
    end += !(is_blank && after_blank);
    after_blank = is_blank;
  }
  squeezed.resize(static_cast<std::size_t>(end - start) - (after_blank && end != start));
  return squeezed;
}

}  // namespace stepmortem
