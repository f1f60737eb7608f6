// Checks that the manual's pages show what a command prints.
#pragma once

#include "tests/cluster/cluster_test.h"

namespace stepmortem::test {

// Without what differs between runs: numbers, which addresses and times are too, and alignment.
// The verdict's own lines keep theirs. The manual's nodes are cn1 and cn2, its user has no name,
// and its compiler is GCC.
inline std::vector<std::string> shapes_of(const std::string& text) {
  const auto shaped = must(shell(format(
      R"(sed -E 's/ in [0-9.]+ s[.]$/./; /^ *(Cause:|Ranks? )/! s/0x[0-9a-f]+|[0-9]+(\.[0-9]+)*/0/g; s/ +/ /g; s/\bcn/n/g; s/\(root, /(/; s/\(int\)//' <<< {})",
      quote(text))));
  return transformed(split(shaped, '\n'), [](std::string_view line) { return std::string(line); });
}

// Each block that starts with "# stepmortem COMMAND JOB". A line "..." stands for any lines.
inline void expect_as_in_manual(const SlurmCluster& cluster, const std::string& command, int job,
                                int shown_job) {
  const auto output = must(cluster.run(format("stepmortem --node login {} {}{}", command, job,
                                              command == "show" ? " --collect" : "")));
  const auto printed = shapes_of(output);
  std::size_t blocks = 0;
  for (const char* page : {"README.md", "docs/first-steps.md", "docs/tickets.md"}) {
    const auto block = must(shell(
        format(R"(awk '/^(```|# stepmortem)/ {{ on = $0 == "# stepmortem {} {}"; next }} on' {})",
               command, shown_job, source(page))));
    if (block.empty()) continue;
    ++blocks;
    auto next = printed.begin();
    for (const auto& line : shapes_of(block)) {
      if (line == "..." || line.empty()) continue;
      next = std::find(next, printed.end(), line);
      ASSERT_NE(next, printed.end()) << page << " shows: " << line << "\n" << output;
    }
  }
  EXPECT_GT(blocks, 0U) << output;
}

}  // namespace stepmortem::test
