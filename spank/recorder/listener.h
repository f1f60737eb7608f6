#pragma once

#include <sys/types.h>

#include <string>

#include "common/base/files.h"
#include "common/base/result.h"
#include "common/config/config.h"

namespace stepmortem {

struct Connection {
  UniqueFd socket;
  pid_t pid = 0;  // From the kernel, not from anything that the peer says.
};

// The recorder's socket, open to the recorder's own user alone.
class Listener {
 public:
  // Fails if another recorder uses this RunDir.
  static Result<Listener> open(const Config& config);
  Listener(Listener&&) = default;
  Listener& operator=(Listener&&) = delete;
  ~Listener();

  int fd() const { return socket_.get(); }
  // Never blocks. The error's code is EAGAIN when nobody is waiting.
  Result<Connection> accept();

 private:
  Listener() = default;

  std::string path_;
  UniqueFd lock_;
  UniqueFd socket_;
};

}  // namespace stepmortem
