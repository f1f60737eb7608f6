// Says why a work request failed. Libraries print the values of enum ibv_wc_status in many ways.
#pragma once

#include <string_view>

#include "common/findings/kinds.h"

namespace stepmortem {

struct CompletionStatus {
  std::string_view name;   // An example is "IBV_WC_RETRY_EXC_ERR".
  unsigned syndrome;       // mlx4 and mlx5 adapters report this code. It is 0 if they have none.
  std::string_view prose;  // Logs spell it out in these ways, in lower case, separated by '|'.
  Blame blame;
  std::string_view meaning;
  std::string_view advice;
};

constexpr std::string_view kFlushStatus = "IBV_WC_WR_FLUSH_ERR";

// Finds a status by its name, its number or its wording. Returns null for success, and for a status
// that is not known.
const CompletionStatus* completion_status(std::string_view text);
const CompletionStatus* completion_status_of_syndrome(unsigned syndrome);

// Returns the usual cause of an NVIDIA (Mellanox) adapter's vendor code, or an empty text if that
// is not known.
std::string_view vendor_error_meaning(unsigned code);

}  // namespace stepmortem
