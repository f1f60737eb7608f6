// Names the users of jobs. The record of a batch job without srun has only a uid.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "cli/summary/summary.h"

namespace stepmortem {

class UserNames {
 public:
  // The recorded name comes from the job's environment and can be forged, so it serves only where
  // this machine does not know the uid. The result is empty if neither gives a name.
  std::string name_of(const Summary& job);
  // This falls back on the uid, and then on "?".
  std::string label_of(const Summary& job);

 private:
  // Each uid is looked up once, because a look-up may go to a directory server.
  std::map<std::int64_t, std::string> names_;
};

}  // namespace stepmortem
