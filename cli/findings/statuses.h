// Says what an exit status or a signal usually means.
#pragma once

#include <string>

namespace stepmortem {

// Both are empty for a status that only its program can explain.
struct UsualMeaning {
  std::string remark;  // It follows the status, as in ", which stands for SIGPIPE".
  std::string next;
};
UsualMeaning usual_meaning_of(int wait_status);

// Returns a wait status as srun and a shell pass it on.
int exit_code_of(int wait_status);

}  // namespace stepmortem
