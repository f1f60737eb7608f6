// Fills in a rule's summary or next step, such as "{interface} timed out[ after {seconds} s]".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/logs/catalogue/pattern.h"

namespace stepmortem {

// Text in square brackets is left out if a field in it is missing. Elsewhere, a missing field is
// replaced by `missing`.
std::string fill_in(std::string_view wording, const Fields& fields, std::string_view missing = "?");

std::vector<std::string> fields_named_in(std::string_view wording);

}  // namespace stepmortem
