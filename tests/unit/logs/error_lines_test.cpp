// Lines that no rule knows are judged by their sound, and wrappers carry the error before them.
#include "common/logs/error_lines.h"

#include "common/logs/job_output.h"
#include "tests/unit/logs/log_testing.h"

namespace stepmortem {
namespace {

Finding finding_of_kind(std::string_view kind_name, const std::string& output) {
  const auto findings = find_errors(builtin_catalogue(), output, true);
  const auto* found = first_of(findings, [&](const Finding& one) { return one.kind == kind_name; });
  return found ? *found : Finding();
}

TEST(Alarms, TellComplaintsFromResultsAndSettings) {
  for (const char* line :
       {"Can't locate Mesh.pm in @INC", "Loss is nan, stopping", "the SCF cycle did not converge",
        "ERROR: too many warnings", "reader: no such table: cells"})
    EXPECT_GT(alarm_of(line), Alarm::kFaint) << line;
  for (const char* line :
       {"step 4: L2 error = 3.1e-07", "tests: 9 passed, 0 failed", "cc -Werror -c src/error.c",
        "fail_fast=False", "mean squared error of the fit", "+ echo 'ERROR: no input'",
        "srun: error: cn1: task 0: Exited with exit code 1"})
    EXPECT_EQ(alarm_of(line), Alarm::kNone) << line;
  EXPECT_EQ(alarm_of("WARNING: cannot open the cache"), Alarm::kFaint);
}

TEST(ErrorLines, AHeadingTakesTheTextUnderIt) {
  EXPECT_EQ(
      finding_of_kind(kind::kErrorLine,
                      " %%%%%%%%\n Error in routine split (3):\n odd number of cells\n %%%%%%%%\n")
          .detail,
      "Error in routine split (3): odd number of cells");
  EXPECT_EQ(
      finding_of_kind(kind::kErrorLine,
                      "| EEEEEEE  RRRRRR |\n| E   R   R |\n|   |\n| The cell has three sides. |\n")
          .detail,
      "The cell has three sides.");
}

TEST(ErrorLines, AreFoldedByTheirShape) {
  std::string output;
  for (int rank = 0; rank < 900; ++rank)
    output += format("rank {}: cannot split cell 0x{:x}\n", rank, rank);
  const auto findings = find_errors(builtin_catalogue(), output, true);
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].count, 900U);
  EXPECT_EQ(findings[0].severity, Severity::kInfo);
  EXPECT_TRUE(find_errors(builtin_catalogue(), output, false).empty());
}

TEST(ErrorLines, LeaveOutTheAdviceUnderAKnownMessage) {
  const auto block = [](const std::string& first) {
    const std::string dashes(74, '-');
    return format("{0}\n{1}\nThis error cannot be caught.\n{0}\n", dashes, first);
  };
  EXPECT_EQ(finding_of_kind(kind::kErrorLine, block("There are not enough slots available")).kind,
            "");
  EXPECT_EQ(finding_of_kind(kind::kErrorLine, block("Hello.")).detail,
            "This error cannot be caught.");
}

TEST(Wrappers, CarryTheErrorOfTheirOwnRank) {
  const std::string abort = "2: application called MPI_Abort(MPI_COMM_WORLD, 3) - process 2\n";
  const auto because = [&](const std::string& before) {
    return text_at(finding_of_kind(kind::kMpiAbort, before + abort).fields, "because");
  };
  EXPECT_EQ(because("2: ERROR: no mesh\n3: ERROR: rank 2 is silent\n"), "ERROR: no mesh");
  EXPECT_EQ(because("3: ERROR: rank 2 is silent\n"), "");
  EXPECT_EQ(because("2: ERROR: no mesh\n" + std::string(100, '\n')), "");
  EXPECT_EQ(finding_of_kind(kind::kMpiAbort, "2: ERROR: no mesh\n" + abort).blame,
            Blame::kApplication);
  EXPECT_EQ(finding_of_kind(kind::kMpiAbort, "2: ERROR: cannot connect to db1\n" + abort).blame,
            Blame::kUnknown);
}

TEST(Wrappers, AChainedExceptionCarriesTheFirst) {
  const auto last_of = [](const std::string& first) {
    const auto findings = find_errors(
        builtin_catalogue(),
        format(
            "  File \"a.py\", line 2, in f\n    g()\n{}\n\nThe above exception was the direct "
            "cause "
            "of the following exception:\n\nTraceback (most recent call last):\n  File \"a.py\", "
            "line 4, in f\n    raise X from e\nRuntimeError: no model\n",
            first),
        true);
    const auto* last =
        first_of(findings, [](auto& one) { return contains(one.detail, "no model"); });
    return last ? format("{} {}", name_of(last->blame), values_of(*last, "place because")) : "";
  };
  EXPECT_EQ(last_of("KeyError: 'x'"), "application place=a.py:4 because=KeyError: 'x'");
  EXPECT_EQ(last_of("OSError: [Errno 113] No route to host"),
            "unknown place=a.py:4 because=OSError: [Errno 113] No route to host");
}

TEST(LastLines, AreTheJobsOwnAndFewAndMasked) {
  EXPECT_EQ(join(find_last_lines("one\ntwo\nthree\n10%\r99% done\n\n=====\ntoken=S3CR\nsix\n"
                                 "srun: error: cn1: task 0: Exited with exit code 1\n"),
                 "|"),
            "two|three|99% done|token=***|six");
  EXPECT_EQ(
      join(find_last_lines("gzip: in: not in gzip format\nTraceback (most recent call last):\n  "
                           "File \"a.py\", line 2, in f\n    run(command)\nOSError: 1\n"),
           "|"),
      "gzip: in: not in gzip format|OSError: 1");
  EXPECT_LT(find_last_lines("long" + std::string(50000, 'a')).at(0).size(), 250U);
}

}  // namespace
}  // namespace stepmortem
