// Gives meaning to the fields that rules capture. The field's name decides how.
#pragma once

#include <string_view>

#include "common/logs/catalogue/pattern.h"

namespace stepmortem {

// Spells each value in one way, so that equal events compare equal: statuses by name, numbers in
// decimal, and a crash by its offset. A second call changes nothing.
void normalise_fields(Fields& fields);

// Adds the fields that say in words what the codes mean.
void describe_fields(Fields& fields);

// Adds the fields that only a rule's next step uses.
void add_advice(Fields& fields);

// Returns whether the functions above can add this field.
bool is_decoded_field(std::string_view name);
// Returns whether the JSON output has this field as a number.
bool is_number_field(std::string_view name);

}  // namespace stepmortem
