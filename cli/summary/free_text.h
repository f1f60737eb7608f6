// For those who may learn an error's type and place, and nothing that the job has printed: other
// users in sacct, and a vendor.
#pragma once

#include <string>
#include <string_view>

namespace stepmortem {

// Takes the line of any event. What it has from a job's output keeps only listed fields, and gets
// its sentences anew from those: "KeyError at train.py:24".
std::string without_free_text(std::string_view line);

}  // namespace stepmortem
