// Holds the sources to the picture in docs/architecture.md.
#include "common/base/files.h"
#include "common/base/ranges.h"
#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

class Sources : public testing::Test {
 protected:
  Sources() {
    for (const char* top : {"cli", "common", "healthcheck", "recorder", "spank"}) {
      for (const auto& path : list_files_below(source(top))) {
        if (ends_with(path, ".h") || ends_with(path, ".cpp"))
          texts[path.substr(source("").size())] = *read_file(path, 1 << 20);
      }
    }
  }

  Texts included_by(const std::string& file) const {
    constexpr std::string_view kInclude = "#include \"";
    Texts headers;
    for (const auto line : split(texts.at(file), '\n')) {
      if (starts_with(line, kInclude)) headers.emplace_back(split(line, '"')[1]);
    }
    return headers;
  }

  // With the file that defines what each header declares.
  void add_needs(const std::string& file, std::set<std::string>& needs) const {
    if (texts.count(file) == 0 || !needs.insert(file).second) return;
    for (const auto& header : included_by(file)) add_needs(header, needs);
    if (ends_with(file, ".h")) add_needs(file.substr(0, file.size() - 1) + "cpp", needs);
  }

  const Texts programs = {"cli/", "healthcheck/", "spank/", "recorder/"};
  std::map<std::string, std::string> texts;
};

TEST_F(Sources, IncludeOnlyTheirOwnFolderAndLowerLayers) {
  const Texts layers = {"common/base/",   "common/findings/", "common/config/", "common/symbols/",
                        "common/fabric/", "common/logs/",     "common/events/"};
  const auto folder_in = [](const Texts& folders, const std::string& file) {
    return first_of(folders, [&](const auto& folder) { return starts_with(file, folder); });
  };
  for (const auto& [file, text] : texts) {
    const auto* own_layer = folder_in(layers, file);
    for (const auto& header : included_by(file)) {
      const auto* layer = folder_in(layers, header);
      EXPECT_TRUE(layer ? !own_layer || layer <= own_layer
                        : folder_in(programs, header) == folder_in(programs, file))
          << file << " includes " << header;
    }
  }
}

TEST_F(Sources, InCommonServeTwoPrograms) {
  std::map<std::string, int> users;
  for (const auto& program : programs) {
    std::set<std::string> needs;
    for (const auto& [file, text] : texts) {
      if (starts_with(file, program)) add_needs(file, needs);
    }
    for (const auto& file : needs) ++users[file];
  }
  for (const auto& [file, text] : texts) {
    EXPECT_TRUE(!starts_with(file, "common/") || !ends_with(file, ".h") || users[file] >= 2)
        << file;
  }
}

TEST_F(Sources, EachHeaderOpensWithWhatItIsFor) {
  for (const auto& [file, text] : texts)
    EXPECT_TRUE(!ends_with(file, ".h") || starts_with(text, "// ")) << file;
}

}  // namespace
}  // namespace stepmortem::test
