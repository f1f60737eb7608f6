// Spells a log's lines and a rule's patterns in the same way, so that they can be compared.
#pragma once

#include <string>
#include <string_view>

namespace stepmortem {

// Trims, makes each run of white space one blank, and straightens typographic quotes.
std::string squeeze_blanks(std::string_view text);

}  // namespace stepmortem
