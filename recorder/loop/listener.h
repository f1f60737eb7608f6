// The recorder's socket, open to the recorder's own user alone.
#pragma once

#include <sys/types.h>

#include <string>

#include "common/base/files.h"
#include "common/base/result.h"
#include "common/config/config.h"

namespace stepmortem {

struct Connection {
  UniqueFd socket;
  pid_t pid = 0;  // The kernel reports it, so the peer cannot forge it.
};

class Listener {
 public:
  // Fails if another recorder uses this RunDir.
  static Result<Listener> open(const Config& config);
  Listener(Listener&&) = default;
  Listener& operator=(Listener&&) = delete;
  ~Listener();

  int fd() const { return socket_.get(); }
  // It is readable when the socket, the lock or a folder above them may have been removed or
  // renamed.
  int changes_fd() const { return changes_.get(); }
  // Takes those changes, and says whether the plugin can still find this socket.
  bool is_in_place();
  // Never blocks. The error's code is EAGAIN when nobody is waiting.
  Result<Connection> accept();

 private:
  Listener() = default;

  void watch_files(const Config& config);
  bool owns_socket_file() const;

  std::string path_;
  // The socket keeps its file's inode in use, so no other file can get these numbers.
  std::pair<dev_t, ino_t> socket_file_;
  UniqueFd changes_;
  UniqueFd lock_;
  UniqueFd socket_;
};

}  // namespace stepmortem
