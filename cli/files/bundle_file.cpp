#include "cli/files/bundle_file.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

Error packing_failure(archive* tar) {
  const char* cause = archive_error_string(tar);
  return {format("cannot pack the bundle: {}", cause ? cause : "libarchive gives no cause")};
}

la_ssize_t append_to_string(archive* /*handle*/, void* string, const void* bytes,
                            std::size_t size) {
  static_cast<std::string*>(string)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

Result<void> add_bytes(archive* tar, std::string_view bytes) {
  if (archive_write_data(tar, bytes.data(), bytes.size()) < 0) return packing_failure(tar);
  return {};
}

Result<void> add_file(archive* tar, const std::string& folder, const BundledFile& file) {
  constexpr std::uint64_t kBlockBytes = 1 << 16;
  const std::uint64_t size = file.large_content ? file.large_content->size() : file.content.size();
  const Owned<archive_entry, archive_entry_free> entry(archive_entry_new());
  archive_entry_set_pathname(entry.get(), format("{}/{}", folder, file.name).c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
  archive_entry_set_mtime(entry.get(), wall_time() / std::chrono::seconds(1), 0);
  if (archive_write_header(tar, entry.get()) != ARCHIVE_OK) return packing_failure(tar);
  if (!file.large_content) return add_bytes(tar, file.content);
  for (std::uint64_t offset = 0; offset < size; offset += kBlockBytes) {
    const auto block = file.large_content->read(offset, std::min(kBlockBytes, size - offset));
    if (auto added = block ? add_bytes(tar, *block) : block.error(); !added) return added;
  }
  return {};
}

}  // namespace

Result<void> write_bundle(const std::string& path, const std::string& folder,
                          const std::vector<BundledFile>& files) {
  std::string bytes;
  const Owned<archive, archive_write_free> tar(archive_write_new());
  archive_write_add_filter_gzip(tar.get());
  archive_write_set_format_pax_restricted(tar.get());
  archive_write_set_bytes_in_last_block(tar.get(), 1);
  if (archive_write_open(tar.get(), &bytes, nullptr, append_to_string, nullptr) != ARCHIVE_OK)
    return packing_failure(tar.get());
  for (const auto& file : files) {
    if (auto added = add_file(tar.get(), folder, file); !added) return added;
  }
  if (archive_write_close(tar.get()) != ARCHIVE_OK) return packing_failure(tar.get());
  // Renaming over it would replace a device such as /dev/stdout.
  if (path_exists(path) && !open_regular_file(path))
    return Error{format("cannot write {}: it is not a regular file", path)};
  return replace_file(path, bytes, 0600);
}

}  // namespace stepmortem
