// The verdicts on jobs that fail while something happens in a fat tree.
#include <csignal>

#include "common/base/hostlist.h"
#include "tests/cluster/fat_tree_test.h"
#include "tests/cluster/manual_example.h"

namespace stepmortem::test {
namespace {

class JobsOnAFatTree : public FatTreeTest {
 protected:
  static std::string out_of_retries(const char* peer) {
    return format("exec {} {}", source("tests/support/programs/out_of_retries"), peer);
  }

  void start_site(const std::string& slurm_conf = "") {
    start(3, slurm_conf);
    for (const char* node : {"n1", "n2", "n3"}) {
      sysfs_of(node).port("ibsim0").set("hw_counters/local_ack_timeout_err", "0");
      launch("exec " + fabric.on(node, format("stepmortem-recorder --node {}", node)));
      wait_until("the recorder has a snapshot",
                 [&] { return run(format("ls run.{}/fabric.*.json", node)).status == 0; });
    }
  }

  // Whether the node has read an uplink since that uptime, and is done with it.
  bool has_read_uplinks(const std::string& node, Duration since) const {
    const auto note = run(format(
        "flock run.{0}/probes.*/subnet.*.lock cut -d' ' -f2- run.{0}/probes.*/*.leaf", node));
    const Json map = parse_object(note.out);
    return map.is_object() && any_of(map.at("ports"), [&](const Json& port) {
             return port.contains("uplink") && clock_at(port.at("uplink"), "read_us") > since;
           });
  }

  // Runs a step on `nodes`, lets `incident` happen under it, and ends it with the script `end`.
  std::string verdict_after(const std::string& nodes, const std::function<void()>& incident,
                            const std::string& end, const std::string& script = "srun ./rank") {
    const auto names = expand_hostlist(nodes);
    const Duration submitted = uptime();
    files().remove("go");
    files().write_script("rank", "until [ -e go ]; do sleep 0.1; done\n" + end);
    job = submit(format("-J solver -o out.%j -N{} -w {}", names.size(), nodes), script);
    wait_until("the recorders have their baselines", [&] {
      const auto moments = each(events(job, "fabric"), "at");
      return std::count(moments.begin(), moments.end(), "start") >
                 static_cast<long>(names.size()) &&
             all_of(names, [&](auto& node) { return has_read_uplinks(node, submitted); });
    });
    // The batch host reads once for each of its two steps.
    wait_until("they are idle", [&] {
      return run("! grep -qa '[^[:cntrl:]]' run.n?/probes.*/subnet.*.lock").status == 0;
    });
    incident();
    files().write("go", "");
    return told(summary_of(job));
  }
  void expect_in_archive(const std::string& verdict) const {
    wait_until("the archive has the same verdict", [&] {
      const Ran ran = run(format("stepmortem --node login show --json {}", job));
      return ran.status == 0 && told(ran.json()) == verdict;
    });
  }
  std::function<void()> errors_at(const char* node, int port) const {
    return [=] { fabric.set_counter(node, port, kSymbolErrors, 20000); };
  }
  void time_out_on(const char* node) const {
    sysfs_of(node).port("ibsim0").set("hw_counters/local_ack_timeout_err", "4000");
  }
};

TEST_F(JobsOnAFatTree, ACableThatWentBadIsBlamedAndNotTheNodeBehindIt) {
  start_site();
  EXPECT_THAT(verdict_after("n[1-3]", errors_at("spine1", 2), out_of_retries("n3")),
              StartsWith("fabric cable.bad: the job ran out of retries, and the cable from leaf2 "
                         "port 3 to spine1 port 2 is bad: symbol_error +20000 at spine1 port 2"));
  expect_as_in_manual(*this, "show", job, 106);
  must(run(format("stepmortem bundle {} --collect --redact -o b.tar.gz", job)));
  EXPECT_THAT(must(run("tar xzOf b.tar.gz")),
              AllOf(HasSubstr("cable.bad"), Not(HasSubstr("spine1")), Not(HasSubstr("leaf2"))));

  EXPECT_THAT(told(run("stepmortem show --json b.tar.gz").json()), StartsWith("fabric cable.bad"));

  // For the next job, these are old errors.
  EXPECT_THAT(verdict_after(
                  "n[1-3]", [] {}, out_of_retries("n3")),
              AllOf(StartsWith("unknown"), HasSubstr("n3 or the route to it")));
  EXPECT_THAT(show(job, "").out, HasSubstr("no new errors at either end"));
}

TEST_F(JobsOnAFatTree, TheArchiveHasTheCableThatOnlyANodeWithoutAFailureSaw) {
  configure("ArchiveDir=" + files().path("archive"));
  start_site();
  // The second time, n3 sees nothing, and the archive has only its switch.
  for (const auto& incident : {errors_at("leaf2", 3), errors_at("leaf1", 4)}) {
    const auto verdict = verdict_after("n[1-3]", incident, out_of_retries("n3"));
    ASSERT_THAT(verdict, StartsWith("fabric cable.bad"));
    expect_in_archive(verdict);
  }
}

TEST_F(JobsOnAFatTree, TheExternStepReadsForRanksThatSlurmDidNotStart) {
  configure("ArchiveDir=" + files().path("archive"));
  start_site("PrologFlags=Alloc,Contain");
  run_intervals(1);
  errors_at("leaf2", 3)();
  files().write("go", "");
  const auto undated = ticket("-N2 -w n[1,3]", out_of_retries("n3"));
  ASSERT_THAT(undated, AllOf(StartsWith("unknown"), HasSubstr("older")));
  expect_in_archive(undated);

  const auto errors_after_srun = [&] {
    wait_until("srun is long over", [&] { return path_exists(files().path("ranks")); });
    errors_at("leaf2", 4)();
  };
  EXPECT_THAT(verdict_after("n[1,3]", errors_after_srun, out_of_retries("n3"),
                            "srun true; sleep 3; touch ranks; ./rank"),
              AllOf(StartsWith("fabric cable.bad"), HasSubstr("leaf2 port 4")));
}

// Only n3 can see the cable, and its ranks all end well, so it cannot tell which step matters.
class LateStepOnAFatTree : public JobsOnAFatTree {
 protected:
  // `incident` happens under the step that fails, which follows more steps than a burst allows.
  std::string verdict_after_nine(const std::string& command, const std::function<void()>& incident,
                                 const std::string& afterwards = "") {
    const auto in_late_step = [&] {
      wait_until("the step that will fail runs", [&] { return path_exists(files().path("late")); });
      incident();
    };
    return verdict_after("n[1,3]", in_late_step, out_of_retries("n3"),
                         format("for i in $(seq 9); do srun {}; done\n"
                                "srun sh -c 'touch late; ./rank' || {{ {} exit 1; }}",
                                command, afterwards));
  }
};

TEST_F(LateStepOnAFatTree, IsReadAfterManyShortSteps) {
  start_site();
  EXPECT_THAT(verdict_after_nine("true", errors_at("leaf2", 3)), StartsWith("fabric cable.bad"));
}

TEST_F(LateStepOnAFatTree, IsReadBetweenLongerStepsAndACleanUp) {
  start_site();
  EXPECT_THAT(verdict_after_nine("sleep 1.1", errors_at("leaf2", 3), "srun true; srun true;"),
              StartsWith("fabric cable.bad"));
}

TEST_F(LateStepOnAFatTree, IsReadAlthoughTheNextJobHasManyMoreSteps) {
  start_site();
  const auto errors_and_next_job = [&] {
    submit(format("-N2 -w n[2-3] -d afterany:{}", job), "for i in $(seq 40); do srun true; done");
    errors_at("leaf2", 3)();
  };
  EXPECT_THAT(verdict_after_nine("true", errors_and_next_job), StartsWith("fabric cable.bad"));
}

TEST_F(LateStepOnAFatTree, IsNotExplainedByALeafThatWasCutOffAfterItsEnd) {
  start_site();
  run_intervals(1);
  job = submit("-o out.%j -N2 -w n[1,3]",
               "for i in $(seq 9); do srun true; done; srun sh -c 'test $SLURM_PROCID = 1'");
  wait_for_job_to_end(job);
  cut_uplinks("Unlink", "leaf2");
  wait_until("each step has its last snapshot", [&] {
    const auto moments = each(events(job, "fabric"), "at");
    return std::count(moments.begin(), moments.end(), "end") == 21;
  });
  // Whether or not n3 has had its reading yet, the verdict must not look final before it.
  const Json early = show(job).json();
  const Json late = summary_of(job);
  EXPECT_THAT(told(late), StartsWith("application"));
  EXPECT_TRUE(early.contains("more_to_come") || early.at("findings") == late.at("findings"));
}

TEST_F(LateStepOnAFatTree, DoesNotGetTheErrorsFromBeforeItsJob) {
  start_site();
  run_intervals(1);
  errors_at("leaf2", 3)();
  EXPECT_THAT(verdict_after_nine("true", [] {}), StartsWith("unknown"));
}

TEST_F(JobsOnAFatTree, ANodeWhoseSwitchFellSilentIsNotCalledClean) {
  start_site();
  EXPECT_THAT(verdict_after(
                  "n[1,3]", [&] { fabric.tell_simulator(R"(Error "leaf2"[1] 100)"); },
                  out_of_retries("n3")),
              AllOf(StartsWith("unknown"), HasSubstr("n3 or the route to it")));
  EXPECT_THAT(show(job, "").out, HasSubstr("on n3, leaf2 answered on ibsim0:1 as the step began"));
}

TEST_F(JobsOnAFatTree, ACableThatDiedUnderTheJobIsBlamed) {
  start_site();
  const auto cut = [&] {
    fabric.tell_simulator(R"(Unlink "leaf2"[4])");
    fabric.wait_for_route("n1", "n3");
  };
  EXPECT_THAT(verdict_after("n[1-3]", cut, out_of_retries("n3")),
              AllOf(StartsWith("fabric cable.bad"),
                    HasSubstr("leaf2 port 4 to spine2 port 2 is bad: the link is down")));
}

TEST_F(JobsOnAFatTree, ACableThatTheJobCouldNotHaveUsedIsNotBlamed) {
  start_site();
  EXPECT_THAT(verdict_after("n[1-2]", errors_at("leaf1", 3), out_of_retries("n2")),
              AllOf(StartsWith("unknown"), HasSubstr("n2 or the route to it")));
  EXPECT_THAT(verdict_after("n[1,3]", errors_at("leaf3", 3), out_of_retries("n3")),
              AllOf(StartsWith("unknown"), HasSubstr("n3 or the route to it")));
}

TEST_F(JobsOnAFatTree, ASilentExitIsTheProgramsOnlyIfNoPacketTimedOut) {
  start_site();
  EXPECT_THAT(verdict_after("n[1,3]", errors_at("leaf1", 3), "exit 1"), StartsWith("application"));
  const auto errors_and_timeouts = [&] {
    errors_at("leaf2", 4)();
    time_out_on("n1");
  };
  EXPECT_THAT(verdict_after("n[1,3]", errors_and_timeouts, "exit 1"),
              AllOf(StartsWith("fabric cable.bad"), HasSubstr("leaf2 port 4 to spine2 port 2")));
  EXPECT_THAT(verdict_after(
                  "n[1,3]", [&] { time_out_on("n3"); }, "exit 1"),
              AllOf(StartsWith("unknown"), HasSubstr("local_ack_timeout_err +4000")));
}

TEST_F(JobsOnAFatTree, ErrorsAtTheSwitchEndOfANodesCableAreThatNodes) {
  start_site();
  EXPECT_THAT(
      verdict_after("n[1-3]", errors_at("leaf2", 1), out_of_retries("n3")),
      AllOf(StartsWith("node port.errors"),
            HasSubstr(
                "on n3, ibsim0:1 errors: at the switch end, leaf2 port 1, symbol_error +20000")));
  EXPECT_THAT(show(job, "").out,
              HasSubstr("no new errors at this end; at the switch end, symbol_error +20000"));
}

TEST_F(JobsOnAFatTree, ALeafThatLostItsUplinksIsNamed) {
  start_site();
  EXPECT_THAT(verdict_after(
                  "n[1-3]", [&] { cut_uplinks("Unlink", "leaf2"); }, "exit 1"),
              StartsWith("fabric switch.isolated: leaf2 says that all 2 of its uplinks are down"));
}

TEST_F(JobsOnAFatTree, ALeafThatDiedIsNamed) {
  start_site();
  const auto kill_leaf = [&] {
    fabric.tell_simulator(R"(Unlink "leaf1")");
    for (const char* node : {"n1", "n2"}) sysfs_of(node).set_link("ibsim0", false);
  };
  EXPECT_THAT(verdict_after("n[1-2]", kill_leaf, "exit 1"),
              AllOf(StartsWith("fabric"), HasSubstr("(n[1-2]) lost their link to leaf1")));
}

TEST_F(JobsOnAFatTree, AFailoverThatAllNodesSurvivedIsNotBlamedForALaterExit) {
  start_site();
  // The second manager starts afterwards, because one that was on standby now and then stays in its
  // discovery for ever under ibsim.
  fabric.signal_subnet_manager(SIGTERM);
  wait_until("it has gone",
             [&] { return !is_alive(std::stoi(fabric.files().read("opensm.pid"))); });
  const Background standby("exec " + fabric.script("standby"));
  wait_until("it has taken over",
             [&] { return contains(fabric.files().read("standby.log"), "SUBNET UP"); });
  for (const char* node : {"n1", "n3"}) {
    must(shell(fabric.script(format("refresh {}", node))));
    ASSERT_THAT(judged(health(node, "--check-only --json").json()),
                ElementsAre("ipoib.not_joined fail fabric"));
    fabric.join(node);
  }
  EXPECT_THAT(ticket("-N2 -w n[1,3]", "srun true; srun false"), StartsWith("application"));
}

}  // namespace
}  // namespace stepmortem::test
