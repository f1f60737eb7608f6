#include "healthcheck/drain/reason.h"

#include "common/events/job_query.h"
#include "healthcheck/slurm/scontrol.h"
#include "healthcheck/state/saved_state.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace stepmortem::test {
namespace {

const Reason kNotJoined{"ib0", FaultType::kNotJoined, "mlx5_0:1 is ACTIVE but no carrier"};

TEST(DrainReason, KeepsItsFormSoThatLaterVersionsOwnEarlierDrains) {
  EXPECT_EQ(sign_reason(kNotJoined),
            "ib0 not joined: mlx5_0:1 is ACTIVE but no carrier [stepmortem b0f2]");
}

TEST(DrainReason, KeepsTheWordsOfEveryFaultThatWasEverReleased) {
  using Type = FaultType;
  const std::map<std::string, Type> released = {{"down", Type::kDown},
                                                {"missing", Type::kMissing},
                                                {"no SM", Type::kNoSm},
                                                {"degraded", Type::kDegraded},
                                                {"errors", Type::kErrors},
                                                {"flapping", Type::kFlapping},
                                                {"not joined", Type::kNotJoined},
                                                {"no group", Type::kNoGroup},
                                                {"SM silent", Type::kSmSilent},
                                                {"hung", Type::kHung},
                                                {"PCIe slow", Type::kPcieSlow},
                                                {"fatal", Type::kFatal},
                                                {"LBUG", Type::kLbug},
                                                {"orphaned", Type::kOrphaned},
                                                {"logged", Type::kLogged},
                                                {"low MTU", Type::kLowMtu},
                                                {"no address", Type::kNoAddress},
                                                {"no verbs", Type::kNoVerbs}};
  for (const auto& [words, fault] : released) {
    const auto text = sign_reason({"mlx5_0", fault, "a: b"});
    EXPECT_THAT(text, StartsWith("mlx5_0 " + words + ": a: b ["));
    EXPECT_EQ(parse_our_reason(text).value().fault, fault) << words;
  }
}

TEST(DrainReason, FollowsFromAnOpenFaultThatWasStoredAsASentence) {
  const auto stored = read_json<OpenFault>(
      Json({{"kind", "hca.fatal"}, {"summary", "mlx5_0 fatal: it failed: badly"}}));
  for (const OpenFault& fault : {stored, read_json<OpenFault>(to_json(stored))}) {
    EXPECT_EQ(fault.object, "mlx5_0");
    EXPECT_EQ(fault.fault, FaultType::kFatal);
    EXPECT_EQ(fault.detail, "it failed: badly");
  }
}

TEST(DrainReason, EveryNoteSurvivesSlurmsSuffixes) {
  for (const auto note :
       {DrainNote::kNone, DrainNote::kSinceBoot, DrainNote::kKeepsFailing, DrainNote::kSecondTry}) {
    Reason reason = kNotJoined;
    reason.note = note;
    const auto parsed = parse_our_reason(sign_reason(reason) + " : Not responding : reboot issued");
    ASSERT_TRUE(parsed);
    EXPECT_EQ(std::tie(parsed->object, parsed->fault, parsed->detail, parsed->note),
              std::tie(reason.object, reason.fault, reason.detail, reason.note));
  }
}

TEST(DrainReason, AnEditAnywhereEndsOurOwnership) {
  const auto ours = sign_reason(kNotJoined);
  for (std::size_t at = 0; at < ours.size(); ++at) {
    EXPECT_FALSE(parse_our_reason(std::string(ours).erase(at, 1))) << at;
    EXPECT_FALSE(parse_our_reason(std::string(ours).insert(at + 1, "x"))) << at;
  }
  EXPECT_FALSE(parse_our_reason(""));
  EXPECT_FALSE(parse_our_reason(ours + " : ticket 17"));
}

TEST(DrainReason, ASwitchsNameCannotForgeANoteOrBreakTheLine) {
  const auto text =
      sign_reason({"mlx5_0:1", FaultType::kDown, "was on \"x\"\n\x1b[2J (since boot)"});
  EXPECT_THAT(text, testing::MatchesRegex("[ !#-~]*"));
  EXPECT_EQ(parse_our_reason(text).value().note, DrainNote::kNone);
}

TEST(NodeRecords, ACommentCannotPassForAStateOrAReason) {
  const auto nodes = parse_node_records(
      "NodeName=n1 Arch=x86_64\n   State=IDLE+DRAIN ThreadsPerCore=1\n"
      "   Reason=fan [slot@2] [root@1767225600]\n          second line\n"
      "   Comment=x\n   State=IDLE\n   Reason=other\n\n"
      "NodeName=n2 CoresPerSocket=1\n   State=MIXED ThreadsPerCore=1\n");
  ASSERT_EQ(nodes.size(), 2U);
  EXPECT_THAT(nodes[0].states, ElementsAre("IDLE", "DRAIN"));
  EXPECT_EQ(nodes[0].reason, "fan [slot@2]\nsecond line");
  EXPECT_EQ(nodes[0].reason_time, 1767225600);
  EXPECT_EQ(nodes[1].reason, "");
}

TEST(NodeRecords, AReasonThatSlurmLeftOnANodeInServiceIsNone) {
  const Scratch files;
  Config config;
  config.node = "n1";
  config.slurm_bin_dir = files.path();
  const auto deadline = Deadline::after(10s);
  const auto expect_reason = [&](const char* state, const char* reason) {
    files.write_script("sinfo", format("printf 'n1\\037{}\\0371767225600\\037fan\\037\\n'", state));
    EXPECT_EQ(ScontrolCluster(config, deadline).read_this_node()->reason, reason) << state;
    files.write_script("sinfo", format("echo 'n1|n1|batch|4|(null)|{}|1767225600|fan'", state));
    EXPECT_EQ(ask_for_nodes(config, "", deadline)->at(0).reason, reason) << state;
  };
  for (const char* state : {"idle", "mixed+completing", "idle+cloud+powered_down"})
    expect_reason(state, "");
  for (const char* state :
       {"idle+drain", "down+not_responding", "mixed+fail", "allocated+reboot_requested"})
    expect_reason(state, "fan");
}

}  // namespace
}  // namespace stepmortem::test
