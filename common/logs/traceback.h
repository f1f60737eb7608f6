// Finds the place of an error in a traceback whose innermost frame comes last, as Python's does.
#pragma once

#include <set>

#include "common/logs/catalogue/pattern.h"

namespace stepmortem {

class Traceback {
 public:
  // `frame` has the fields "file" and "line". They are copied to `place`, unless it already has a
  // place that is more useful to the job's owner.
  void add(const Fields& frame, Fields& place);

 private:
  std::set<std::string> seen_;
};

}  // namespace stepmortem
