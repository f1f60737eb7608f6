#include "tests/cluster/recorded_test.h"

namespace stepmortem::test {
namespace {

class Bundle : public RecordedTest {
 protected:
  Bundle() { configure("SpoolDir=" + files().path("spool")); }
};

TEST_F(Bundle, IsReadOnAnotherMachineAndKeepsTheNamesOfSlurmstepdsFrames) {
  start_recorded(2);
  launch("FAULT=xfree@task_exit srun -N2 true");
  wait_for_events(1, "crash.threads", 4);
  must(run("stepmortem bundle 1 -o b.tar.gz"));
  EXPECT_THAT(
      must(run("tar -tzf b.tar.gz | xargs -n1 basename | sort | xargs")),
      "events.jsonl logs.txt summary.html summary.json summary.txt ticket.txt versions.txt");
  EXPECT_THAT(must(run("tar -xzOf b.tar.gz --wildcards '*/ticket.txt'")),
              testing::AllOf(StartsWith("Subject: slurmstepd crashed"), HasSubstr("slurm_xfree"),
                             HasSubstr("firmware 20.39.1002")));
  const Json crash =
      shell(format("stepmortem show --config /dev/null --json {}", files().path("b.tar.gz")))
          .json()
          .at("crashes")
          .at(0);
  EXPECT_EQ(crash.at("count"), 2);
  EXPECT_THAT(must(run("tar -xzOf b.tar.gz --wildcards '*/versions.txt'")),
              HasSubstr(text_at(crash.at("frames").at(0), "build_id")));
}

TEST_F(Bundle, GetsNamesForStrippedFramesFromTheVendorsSymbols) {
  SKIP_UNLESS_ROOT();
  start_recorded(1);
  must(
      run("mkdir -p vendor/debug; cp $(command -v crasher_lld) vendor; objcopy --only-keep-debug "
          "$(command -v crasher) vendor/debug/any.name; strip -o bare $(command -v crasher)"));
  run("srun ./bare");
  summary_of(1);
  must(run("stepmortem bundle 1 --redact -o b.tar.gz"));
  EXPECT_THAT(must(run("stepmortem show b.tar.gz")), Not(HasSubstr("update_cell")));
  EXPECT_THAT(must(run("stepmortem show b.tar.gz --symbols vendor")),
              testing::ContainsRegex("solver::update_cell.*crasher.cpp:"));
}

TEST_F(Bundle, RedactedSaysTheSameAndNamesNobody) {
  start_recorded(2);
  launch(
      "UCX_LOG_FILE=/home/annika/run7/ucx.log NCCL_COMM_ID=n2.hpc.example.edu:7000 "
      "srun -N2 sh -c 'until [ -e go ]; do sleep 0.05; done; exit 1'");
  wait_for_events(1, "fabric", 8);
  for (const char* node : {"n1", "n2"}) {
    files().append(
        format("root.{}/var/adm/ras/mmfs.log.latest", node),
        "2026-03-02_14:02:10.123+0000: [E] VERBS RDMA rdma write error IBV_WC_RETRY_EXC_ERR to "
        "10.7.0.2 (store2) on mlx5_0 port 1 fabnum 0 vendor_err 129\n");
  }
  release();
  summary_of(1);
  must(run("stepmortem bundle 1 -o plain.tar.gz; stepmortem bundle 1 --redact -o b.tar.gz"));
  const std::string secrets = format(
      R"(\bn[12]\b|n\[1-2|store2|10\.7\.0\.2|annika|run7|example|fe80|{})", must(run("id -un")));
  const auto found_in = [&](const char* bundle) {
    return run(format("tar -xzOf {} | sed 's/:root {{//' | grep -oE {} | sort -u | xargs", bundle,
                      quote(secrets)))
        .out;
  };
  EXPECT_GE(words(found_in("plain.tar.gz")).size(), 9U);
  EXPECT_EQ(trim(found_in("b.tar.gz")), "");
  const Json verdict = run("stepmortem show b.tar.gz --json").json().at("verdict");
  EXPECT_EQ(verdict.at("blame"), "peer");
  EXPECT_THAT(text_at(verdict, "summary"), testing::ContainsRegex("2 nodes .host.*name host[0-9]"));
}

}  // namespace
}  // namespace stepmortem::test
