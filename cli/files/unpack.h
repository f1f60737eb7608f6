// Takes files out of compression and out of archives, with libarchive.
#pragma once

#include <functional>
#include <string>

#include "cli/files/byte_stream.h"

namespace stepmortem {

struct UnpackedFile {
  std::string name;    // Messages use this name, such as "logs.tar:var/log/messages.1.gz".
  std::string member;  // This is its path in the innermost archive, or empty if it was in none.
};

struct UnpackSink {
  // This is called for each file. It need not read the content to its end, and it reports the
  // content's error itself.
  std::function<void(const UnpackedFile& file, ByteStream& content)> file;
  // This is called when the rest of an archive cannot be read.
  std::function<void(const Error& error)> failure;
};

// Passes on the file in `packed`, or each regular file if that is a tar or zip archive. Those may
// be compressed, or archives, in their turn.
void unpack(ByteStream& packed, const std::string& name, const UnpackSink& sink);

}  // namespace stepmortem
