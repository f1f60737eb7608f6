// Passes descriptors between the recorder and a child.
#pragma once

#include <optional>

#include "common/base/files.h"

namespace stepmortem {

struct FdMessage {
  std::size_t number = 0;
  UniqueFd content;
};

// Both ends are empty if the socket pair could not be made.
struct FdChannel {
  UniqueFd sender;
  UniqueFd receiver;
};
FdChannel open_fd_channel();

// Neither blocks. With a negative `content`, only the number is sent.
void send_fd(int sender, std::size_t number, int content);
std::optional<FdMessage> receive_fd(int receiver);

}  // namespace stepmortem
