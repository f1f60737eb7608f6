#include "cli/bundle/bundle_file.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/events/event.h"

namespace stepmortem {
namespace {

Error archive_failure(std::string_view action, const std::string& path, archive* handle) {
  const char* cause = archive_error_string(handle);
  return {format("cannot {} {}: {}", action, path, cause ? cause : "it is damaged")};
}

la_ssize_t append_to_string(archive* /*handle*/, void* string, const void* bytes,
                            std::size_t size) {
  static_cast<std::string*>(string)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

bool add_file(archive* tar, const std::string& name, const std::string& content) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
  archive_entry_set_mtime(entry.get(), wall_time() / std::chrono::seconds(1), 0);
  return archive_write_header(tar, entry.get()) == ARCHIVE_OK &&
         archive_write_data(tar, content.data(), content.size()) >= 0;
}

}  // namespace

Result<void> write_bundle(const std::string& path, const std::string& folder,
                          const std::vector<BundledFile>& files) {
  std::string bytes;
  const std::unique_ptr<archive, decltype(&archive_write_free)> tar(archive_write_new(),
                                                                    archive_write_free);
  archive_write_add_filter_gzip(tar.get());
  archive_write_set_format_pax_restricted(tar.get());
  archive_write_set_bytes_in_last_block(tar.get(), 1);
  bool written =
      archive_write_open(tar.get(), &bytes, nullptr, append_to_string, nullptr) == ARCHIVE_OK;
  for (const auto& file : files)
    written = written && add_file(tar.get(), format("{}/{}", folder, file.name), file.content);
  if (!written || archive_write_close(tar.get()) != ARCHIVE_OK)
    return archive_failure("write", path, tar.get());
  // Renaming over it would replace a device such as /dev/stdout.
  if (path_exists(path) && !open_regular_file(path))
    return Error{format("cannot write {}: it is not a regular file", path)};
  return replace_file(path, bytes, 0600);
}

Result<void> read_bundle(const std::string& path, const LineSink& sink) {
  const auto file = open_regular_file(path);
  if (!file) return file.error();
  const std::unique_ptr<archive, decltype(&archive_read_free)> tar(archive_read_new(),
                                                                   archive_read_free);
  archive_read_support_filter_gzip(tar.get());
  archive_read_support_format_tar(tar.get());
  archive_read_support_format_raw(tar.get());
  if (archive_read_open_fd(tar.get(), file->get(), 1 << 16) != ARCHIVE_OK)
    return archive_failure("read", path, tar.get());
  archive_entry* entry = nullptr;
  int status = ARCHIVE_OK;
  while ((status = archive_read_next_header(tar.get(), &entry)) == ARCHIVE_OK) {
    const char* name = archive_entry_pathname(entry);
    if (archive_format(tar.get()) != ARCHIVE_FORMAT_RAW &&
        (!name || base_name(name) != kBundledEvents))
      continue;
    const auto read = [&](char* buffer, std::size_t size) -> Result<std::size_t> {
      const la_ssize_t got = archive_read_data(tar.get(), buffer, size);
      if (got < 0) return archive_failure("read", path, tar.get());
      return static_cast<std::size_t>(got);
    };
    return for_each_line(read, path, [&](std::string_view line) { sink.line(line, path); });
  }
  if (status != ARCHIVE_EOF) return archive_failure("read", path, tar.get());
  return Error{format("{} is not a bundle: it has no {}", path, kBundledEvents)};
}

}  // namespace stepmortem
