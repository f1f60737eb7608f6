#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "common/base/clock.h"
#include "common/base/json.h"
#include "tests/support/scratch.h"

namespace stepmortem::test {

// Generous, since it only bounds a failure: no test waits it out.
constexpr std::chrono::seconds kPatience{90};

// A path inside the build tree, or inside the source tree.
std::string built(const std::string& path);
std::string source(const std::string& path);

std::string quote(std::string_view word);
// Put before a command, this runs it as that user, with the group of the same number and no other.
std::string as(int uid);

struct Ran {
  int status = -1;  // As a shell gives it.
  std::string out;
  std::string err;

  // Throws unless the output is one JSON object.
  Json json() const;
};

// Runs a bash command with the built programs on its PATH. Throws if it does not end.
Ran shell(const std::string& command);
// Returns the trimmed output, and throws unless the command succeeds.
std::string must(const Ran& ran);

// Throws, naming `what`, if the condition never comes to hold.
void wait_until(std::string_view what, const std::function<bool()>& condition);

// Whether the process exists and has not exited.
bool is_alive(pid_t pid);

// A command that runs beside the test, and ends with everything that it started.
class Background {
 public:
  explicit Background(const std::string& command);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

  pid_t pid() const { return pid_; }
  std::string output() const { return files_.read("output"); }
  // Of the command, or of a daemon that it started. Waits for that process to end.
  int wait_status(pid_t pid) const;

 private:
  Scratch files_;
  pid_t reaper_ = 0;
  pid_t pid_ = 0;
};

}  // namespace stepmortem::test
