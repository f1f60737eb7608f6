// Removes the text that a job has printed, for readers who may learn only an error's type and
// place. Those are other users in sacct, and a vendor.
#pragma once

#include <string>
#include <string_view>

namespace stepmortem {

// Takes the line of any event. A finding from the job's output keeps only the fields that are known
// to be harmless, and its sentences are made again from those, as in "KeyError at train.py:24".
std::string without_free_text(std::string_view line);

}  // namespace stepmortem
