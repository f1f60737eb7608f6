// Holds the sources to what docs/architecture.md says of them.
#include <regex>

#include "cli/verdict/rules.h"
#include "common/base/files.h"
#include "common/base/ranges.h"
#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

// Returns the pattern's first group, for each match.
Texts matches(const char* pattern, const std::string& text) {
  const std::regex regex(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), regex, 1),
          std::sregex_token_iterator()};
}

std::string page(const std::string& name) {
  return *read_file(source("docs/" + name), 1 << 20);
}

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

  Texts files_in(const Texts& folders) const {
    Texts files;
    for (const auto& entry : texts) {
      if (any_of(folders, [&](auto& one) { return starts_with(entry.first, one); }))
        files.push_back(entry.first);
    }
    EXPECT_THAT(files, Not(IsEmpty()));
    return files;
  }

  // Returns the file without its comments and includes.
  std::string code_of(const std::string& file) const {
    std::string code;
    for (const auto line : split(texts.at(file), '\n')) {
      if (!starts_with(line, "#include")) code.append(line.substr(0, line.find("//"))).append("\n");
    }
    return code;
  }

  // Adds the file and all that it includes, with the file that defines what each header declares.
  void add_needs(const std::string& file, std::set<std::string>& needs) const {
    if (texts.count(file) == 0 || !needs.insert(file).second) return;
    for (const auto& header : included_by(file)) add_needs(header, needs);
    if (ends_with(file, ".h")) add_needs(file.substr(0, file.size() - 1) + "cpp", needs);
  }

  const Texts programs = {"cli/", "healthcheck/", "spank/", "recorder/"};
  std::map<std::string, std::string> texts;
};

// The manual's tables list the folders of each program from the top down, and common/ last.
TEST_F(Sources, IncludeOnlyTheirOwnFolderAndLowerLayers) {
  const Texts layers = matches(R"(\n\| `(\w+/[\w./]*)` \|)", page("architecture.md"));
  const auto layer_of = [&](const std::string& file) {
    return first_of(layers, [&](const auto& folder) { return starts_with(file, folder); });
  };
  std::set<std::string> layers_with_files;
  for (const auto& [file, text] : texts) {
    ASSERT_TRUE(layer_of(file)) << "the manual lacks the folder of " << file;
    layers_with_files.insert(*layer_of(file));
    for (const auto& header : included_by(file)) {
      const auto program = header.substr(0, header.find('/') + 1);
      EXPECT_TRUE(layer_of(header) >= layer_of(file) &&
                  (program == "common/" || starts_with(file, program)))
          << file << " includes " << header;
    }
  }
  EXPECT_THAT(layers, testing::UnorderedElementsAreArray(layers_with_files));
}

// With no text of its own and no way to a finding's JSON or sentences, the verdict can neither look
// up a key nor compare words.
TEST_F(Sources, OfTheVerdictUseNoKeysAndNoSentences) {
  const auto rules = verdict_rule_names();
  std::size_t names = 0;
  for (const auto& file : files_in({"cli/verdict/"})) {
    const auto code = code_of(file);
    EXPECT_THAT(
        matches(R"(\b(fields|Json|summary|detail|next|quote|format|\w+_name\(|name_of)\b)", code),
        IsEmpty())
        << file;
    for (const auto& literal : matches(R"x("([^"]*)")x", code)) {
      EXPECT_TRUE(has(rules, literal)) << file << " has the text " << literal;
      ++names;
    }
  }
  EXPECT_EQ(names, rules.size());
}

// The code that prepares findings for the verdict may set their fields, for JSON output.
TEST_F(Sources, BelowTheVerdictReadFieldsOnlyAsFacts) {
  for (const auto& file : files_in({"cli/findings/", "cli/record/", "common/findings/"})) {
    if (file == "common/findings/facts.cpp") continue;
    EXPECT_THAT(
        matches(R"((_at\([^,)]*fields|fields\.\w+|fields\[[^\]]*\](?: ==|[^ ])))", code_of(file)),
        IsEmpty())
        << file;
  }
}

TEST_F(Sources, NameSlurmsStatesInOnePlace) {
  const auto states = names_of(SlurmState());
  for (const auto& [file, text] : texts) {
    if (file == "common/events/slurm_state.h") continue;
    for (const auto& literal : matches(R"x("([A-Z_]+)")x", code_of(file)))
      EXPECT_FALSE(has(states, literal)) << file << " has the text " << literal;
  }
}

TEST_F(Sources, LetAGroupSteerTheVerdictOnlyIfTheManualSaysSo) {
  const auto manual = page("logs.md");
  const auto start = manual.find("### Groups that steer a verdict");
  ASSERT_NE(start, manual.npos);
  Texts documented;
  for (const auto& cell :
       matches(R"(\n\| (`[^|]*))", manual.substr(start, manual.find("\n#", start) - start))) {
    for (const auto& name : matches(R"(`(\w+)`)", cell)) documented.push_back(name);
  }
  const Texts read = matches(R"x("(\w+)")x", code_of("common/findings/facts.cpp"));
  EXPECT_THAT(documented, testing::UnorderedElementsAreArray(read));
  EXPECT_THAT(read, testing::Contains("peer"));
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
