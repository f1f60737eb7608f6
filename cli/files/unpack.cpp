#include "cli/files/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include "common/base/files.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

// An archive can be made to hold itself.
constexpr int kMaxArchiveDepth = 4;

using Formats = std::initializer_list<int (*)(archive*)>;

// archive_read_support_filter_all() would start other programs for some formats, and would read
// only the uuencoded attachment of a mail.
const Formats kCompressions = {
    archive_read_support_filter_gzip, archive_read_support_filter_xz,
    archive_read_support_filter_zstd, archive_read_support_filter_bzip2,
    archive_read_support_filter_lz4,  archive_read_support_filter_lzma,
    archive_read_support_filter_lzip, archive_read_support_filter_compress};
const Formats kArchiveFormats = {archive_read_support_format_tar,
                                 archive_read_support_format_zip_streamable};

// Undoes one layer of packing. A format that is not among `formats` comes out unchanged, as one
// entry.
class Unpacker {
 public:
  Unpacker(ByteStream& packed, std::string name, Formats formats)
      : packed_(packed), name_(std::move(name)) {
    for (const auto support : formats) support(reader_.get());
    archive_read_support_format_raw(reader_.get());
    archive_read_support_format_empty(reader_.get());
    status_ = archive_read_open(reader_.get(), this, nullptr, read_packed, nullptr);
  }

  // Returns null at the end, and after a failure.
  archive_entry* next_entry() {
    archive_entry* entry = nullptr;
    if (status_ == ARCHIVE_FATAL) return nullptr;
    status_ = archive_read_next_header(reader_.get(), &entry);
    // It warns of a name that the locale cannot show.
    return status_ == ARCHIVE_OK || status_ == ARCHIVE_WARN ? entry : nullptr;
  }

  // Returns the next block of the current entry. The holes of a sparse file are left out.
  Result<std::string_view> next_block() {
    const void* data = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    while (size == 0) {
      const int status = archive_read_data_block(reader_.get(), &data, &size, &offset);
      if (status == ARCHIVE_EOF) return std::string_view();
      if (status == ARCHIVE_OK) continue;
      if (status == ARCHIVE_FATAL) status_ = status;
      return failure();
    }
    return std::string_view(static_cast<const char*>(data), size);
  }

  // Call this at the end of the content. libarchive silently ignores what follows a compressed
  // stream.
  bool has_left_bytes_over() const {
    return archive_filter_bytes(reader_.get(), -1) < bytes_before_padding_;
  }

  bool is_archive() const { return archive_format(reader_.get()) != ARCHIVE_FORMAT_RAW; }
  bool has_ended_well() const { return status_ == ARCHIVE_EOF; }

  Error failure() const {
    if (packed_.error()) return *packed_.error();
    const char* cause = archive_error_string(reader_.get());
    return {
        format("cannot read all of {}: {}", name_, cause ? cause : "it is cut short or damaged")};
  }

 private:
  static la_ssize_t read_packed(archive* /*reader*/, void* data, const void** bytes) {
    auto& self = *static_cast<Unpacker*>(data);
    const auto block = self.packed_.next();
    self.count(block);
    *bytes = block.data();
    return block.empty() && self.packed_.error() ? -1 : static_cast<la_ssize_t>(block.size());
  }

  void count(std::string_view block) {
    if (const auto last = block.find_last_not_of('\0'); last != block.npos)
      bytes_before_padding_ = bytes_read_ + static_cast<la_int64_t>(last) + 1;
    bytes_read_ += static_cast<la_int64_t>(block.size());
  }

  ByteStream& packed_;
  std::string name_;
  Owned<archive, archive_read_free> reader_{archive_read_new()};
  int status_ = ARCHIVE_OK;
  la_int64_t bytes_read_ = 0;
  la_int64_t bytes_before_padding_ = 0;
};

void unpack_file(ByteStream& packed, const UnpackedFile& file, int depth, const UnpackSink& sink);

void unpack_archive(ByteStream& plain, const UnpackedFile& file, int depth,
                    const UnpackSink& sink) {
  Unpacker unpacker(plain, file.name, kArchiveFormats);
  while (archive_entry* entry = unpacker.next_entry()) {
    ByteStream content([&] { return unpacker.next_block(); });
    if (!unpacker.is_archive()) return sink.file(file, content);
    if (depth == kMaxArchiveDepth)
      return sink.failure({format("cannot read {}: it is nested in too many archives", file.name)});
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    const char* path = archive_entry_pathname(entry);
    const std::string member = path ? path : "?";
    unpack_file(content, {format("{}:{}", file.name, member), member}, depth + 1, sink);
  }
  if (!unpacker.has_ended_well()) sink.failure(unpacker.failure());
}

void unpack_file(ByteStream& packed, const UnpackedFile& file, int depth, const UnpackSink& sink) {
  Unpacker decompressor(packed, file.name, kCompressions);
  const bool has_content = decompressor.next_entry() != nullptr;
  ByteStream plain([&]() -> Result<std::string_view> {
    if (!has_content && !decompressor.has_ended_well()) return decompressor.failure();
    auto block = has_content ? decompressor.next_block() : std::string_view();
    if (!block || !block->empty() || !decompressor.has_left_bytes_over()) return block;
    return Error{
        format("cannot read all of {}: other data follows its compressed part", file.name)};
  });
  // A log that was truncated under its writer starts with NULs, and libarchive would take it for an
  // empty tar file.
  if (plain.head().empty() || plain.head()[0] == '\0') return sink.file(file, plain);
  unpack_archive(plain, file, depth, sink);
}

}  // namespace

void unpack(ByteStream& packed, const std::string& name, const UnpackSink& sink) {
  unpack_file(packed, {name, ""}, 0, sink);
}

}  // namespace stepmortem
