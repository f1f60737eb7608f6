// Reads this node's kernel log and GPFS log, under SysRoot. A missing log is not a fault.
//
// The deadline bounds the work, but a read from a dead root file system blocks: where that can
// happen, call these in a Child and pass the result back as JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/config/config.h"
#include "common/findings/finding.h"
#include "common/logs/catalogue/catalogue.h"
#include "common/logs/node/growing_log.h"

namespace stepmortem {

std::string kernel_log_path(const Config& config);

// Loads the built-in rules and RulesFile. A mistake in that file must not keep a node from reading
// its logs, so it only costs the site's own rules, and adds a notice.
Catalogue load_node_rules(const Config& config, std::vector<std::string>& notices);

// A cursor says how far each log has been read. Where that is not known, as by default, old lines
// cannot be told from new ones.
struct LogCursor {
  std::string boot;
  std::optional<std::uint64_t> kernel_sequence;
  std::optional<FilePosition> gpfs;

  template <typename Key>
  void keys(Key& key) {
    key("boot", boot);
    key("kernel_sequence", kernel_sequence);
    auto inode = gpfs ? format("{:#x}", gpfs->inode) : "";
    std::optional<std::uint64_t> offset;
    std::optional<std::uint32_t> fingerprint;
    if (gpfs) std::tie(offset, fingerprint) = std::tie(gpfs->offset, gpfs->fingerprint);
    key.if_set("gpfs_inode", inode);
    key("gpfs_offset", offset);
    key("gpfs_fingerprint", fingerprint);
    // A part of a position would make old lines pass for new.
    if constexpr (Key::kReads) {
      if (boot.empty()) kernel_sequence.reset();
      const auto number = parse_integer<std::uint64_t>(inode, 16);
      if (number && offset && fingerprint) gpfs = {*number, *offset, *fingerprint};
    }
  }
};

struct LogReading {
  // These were logged since the cursor. Only the kernel's own records give hca.fatal or
  // lustre.lbug.
  std::vector<Finding> findings;
  // These were logged before a first run. They may be long over, so they must not drain.
  std::vector<Finding> earlier;
  std::vector<std::string> notices;  // These say what was lost, cut or unreadable.
  LogCursor cursor;                  // Pass this to the next call.

  template <typename Key>
  void keys(Key& key) {
    key("findings", findings);
    key("earlier", earlier);
    key("notices", notices);
    key("cursor", cursor);
  }
};

// Finds the end of the kernel's log when a step starts. It loads no rule, reads each record once
// however often it is asked, and never blocks on the device.
class KernelLogEnd {
 public:
  explicit KernelLogEnd(const Config& config);
  const std::string& boot() const { return boot_; }

  // The cursor has no position in the GPFS log.
  LogCursor now(Deadline deadline);

 private:
  std::optional<std::uint64_t> read_to_end(Deadline deadline);

  const Config& config_;
  std::string boot_;
  UniqueFd device_;
  std::uint64_t next_sequence_ = 0;
};

// Finds the end of the GPFS log. It opens a file, and so can hang.
Result<FilePosition> find_end_of_gpfs_log(const Config& config);

// Loads the rules only if there is a new line. Times in kernel findings are seconds since boot.
// Call it once for each log if one that hangs must not cost the findings of the other.
LogReading read_node_logs(const Config& config, const LogCursor& since, Deadline deadline,
                          std::initializer_list<Writer> logs = {Writer::kKernel, Writer::kGpfs});

}  // namespace stepmortem
