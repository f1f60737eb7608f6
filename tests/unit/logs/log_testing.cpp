#include "tests/unit/logs/log_testing.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/explain/pasted_log.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/logs/input/log_scanner.h"
#include "common/logs/report.h"

namespace stepmortem {

const Catalogue& builtin_catalogue() {
  static const auto catalogue = Catalogue::load("");
  if (!catalogue) throw std::runtime_error(catalogue.error().message);
  return *catalogue;
}

std::vector<Finding> findings_in(std::string_view log, std::size_t piece_size,
                                 const Catalogue& catalogue) {
  Tally tally(catalogue);
  LogScanner scanner(catalogue, Writer::kAny, tally.sink(), decode_log_line);
  scanner.consult(tally);
  for (std::size_t start = 0; start < log.size(); start += piece_size) {
    scanner.feed(log.substr(start, piece_size));
  }
  scanner.finish();
  return to_findings(tally.take_groups());
}

Finding only_finding(const std::vector<Finding>& findings) {
  EXPECT_EQ(findings.size(), 1U) << to_document(to_json(findings));
  return findings.empty() ? Finding() : findings[0];
}

Finding only_finding(std::string_view log) {
  return only_finding(findings_in(log));
}

std::string kinds_of(const std::vector<Finding>& findings) {
  std::vector<std::string> kinds;
  kinds.reserve(findings.size());
  for (const auto& finding : findings) kinds.push_back(finding.kind);
  return join(kinds, " ");
}

std::string values_of(const Finding& finding, std::string_view names) {
  std::vector<std::string> values;
  for (const auto name : words(names)) {
    const Json value = finding.fields.value(std::string(name), Json());
    const std::string text = value.is_string() ? value.get<std::string>() : to_line(value);
    values.push_back(format("{}={}", name, value.is_null() ? "-" : text));
  }
  return join(values, " ");
}

std::string quiet_lines(std::size_t bytes) {
  std::string lines;
  while (lines.size() < bytes) {
    lines += format("Mar  4 10:00:00 login1 systemd[1]: Started Session {} of user ada.\n",
                    lines.size());
  }
  return lines;
}

ScratchTree::ScratchTree() : root_(testing::TempDir() + "stepmortem-logs-XXXXXX") {
  if (!mkdtemp(root_.data())) throw std::runtime_error(errno_error("create", root_).message);
  chmod(root_.c_str(), 0755);
}

ScratchTree::~ScratchTree() {
  const auto remove_entry = [](const char* path, const struct stat*, int, FTW*) {
    return remove(path);
  };
  nftw(root_.c_str(), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

std::string ScratchTree::write(const std::string& name, std::string_view content) const {
  if (path_exists(root_ + name)) {
    EXPECT_EQ(truncate((root_ + name).c_str(), 0), 0);
  }
  return append(name, content);
}

std::string ScratchTree::append(const std::string& name, std::string_view content) const {
  for (auto slash = name.find('/', 1); slash != name.npos; slash = name.find('/', slash + 1)) {
    mkdir((root_ + name.substr(0, slash)).c_str(), 0755);
  }
  std::string path = root_ + name;
  const UniqueFd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  EXPECT_TRUE(fd && write_all(fd.get(), content)) << path;
  return path;
}

}  // namespace stepmortem
