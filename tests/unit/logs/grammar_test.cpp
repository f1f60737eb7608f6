// Each emitter's grammar, with a fault and with a healthy line that looks much like it.
#include "common/base/text.h"
#include "tests/unit/logs/log_testing.h"

namespace stepmortem {
namespace {

struct Twins {
  std::string_view fault;
  std::string_view lead;  // This is the first finding's severity, kind and blame.
  std::string_view says;
  std::string_view healthy;
};

void check_twins(std::initializer_list<Twins> cases) {
  for (const Twins& twins : cases) {
    SCOPED_TRACE(twins.fault);
    const Finding lead = findings_in(format("{}\n", twins.fault)).at(0);
    EXPECT_EQ(format("{} {} {}", name_of(lead.severity), lead.kind, name_of(lead.blame)),
              twins.lead);
    EXPECT_TRUE(contains(lead.summary(), twins.says)) << lead.summary();
    for (const Finding& finding : findings_in(format("{}\n", twins.healthy)))
      EXPECT_EQ(finding.severity, Severity::kInfo) << finding.summary();
  }
}

TEST(Grammars, OfSlurm) {
  check_twins({
      {"sbatch: error: AssocGrpCPUMinutesLimit\nsbatch: error: Batch job submission failed: Job "
       "violates accounting/QOS policy",
       "fail slurm.request_refused application", "policy (AssocGrpCPUMinutesLimit)",
       "srun: Job 7 step creation temporarily disabled, retrying (Requested nodes are busy)"},
      {"srun: error: Unable to allocate resources: Required node not available (down, drained or "
       "reserved)",
       "fail slurm.request_refused unknown", "Required node",
       "srun: error: Unable to create step for job 7: Job/step already completing or completed"},
      {"sbatch: error: Batch job submission failed: Socket timed out on send/recv operation",
       "fail slurm.comm_error slurm", "timed out",
       "sbatch: error: Slurm temporarily unable to accept job, sleeping and retrying"},
      {"srun: error: Application launch failed: Unable to satisfy cpu bind request",
       "fail slurm.launch_failed application", "CPU binding",
       "cpu-bind=MASK - cn1, task 0 0 [90]: mask 0x1 set"},
      {"Mar  4 10:11:12 db1 slurmdbd[90]: fatal: StorageType must be specified",
       "fail slurm.daemon_error slurm", "(slurmdbd) stopped: StorageType",
       "Mar  4 10:11:12 db1 sshd[90]: fatal: Timeout before authentication"},
      {"[2026-03-04T10:11:12.000] fatal: Unable to process configuration file",
       "fail slurm.daemon_error slurm", "configuration file", "fatal: not a git repository"},
      {"[2026-03-04T10:11:12.000] error: Setting node cn7 state to INVAL with reason:Low "
       "RealMemory",
       "warn slurm.daemon_error unknown", "cn7 to INVAL: Low RealMemory",
       "[2026-03-04T10:11:12.000] error: slurm_receive_msg [10.0.0.7:4000]: Insane message length"},
      {"slurmstepd: error:  mpi/pmix_v5: pmixp_coll_ring_reset_if_to: cn3 [2]: "
       "pmixp_coll_ring.c:700: 0x7f10: collective timeout seq=1",
       "fail collective.timeout unknown", "PMIx",
       "slurmstepd: error:  mpi/pmix_v5: _errhandler: cn3 [2]: pmixp_client_v2.c:200: Error "
       "handler invoked: status = -61"},
      {"slurmstepd: error: Exceeded job memory limit", "fail process.oom application",
       "memory limit", "slurmstepd: error: Exceeded job memory limit at some point."},
  });
}

TEST(Grammars, OfRdmaLibraries) {
  check_twins({
      {"cn1:7:9 [0] ibvwrap.cc:200 NCCL WARN Call to ibv_modify_qp failed with 101 Network is "
       "unreachable, on dev mlx5_3:1",
       "fail verbs.call_failed unknown", "ibv_modify_qp failed on mlx5_3: Network is unreachable",
       "cn1:7:9 [0] NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, on dev "
       "mlx5_3:1, retrying"},
      {"worker: rdma_connect() failed, errno=111", "fail verbs.call_failed unknown",
       "Connection refused", "worker: ibv_get_device_list failed: Function not implemented"},
      {"[cn1:7:0] ud_iface.c:300 UCX  ERROR Failed to modify UD QP to RTR: Invalid argument",
       "fail verbs.call_failed unknown", "to RTR: Invalid argument",
       "[cn1:7:0] rdmacm_cm.c:900 UCX  ERROR rdma_create_id() failed: No such device"},
      {"NCCL WARN Call to ibv_create_cq failed with error Cannot allocate memory",
       "fail verbs.memlock node", "locked", "  12 |   if (!cq) perror(\"ibv_create_cq failed\");"},
      {"cn1:pid7.a.out: Unable to create recv CQ of size 4095 on mlx5_2: Cannot allocate memory",
       "warn verbs.memlock node", "recv CQ on mlx5_2",
       "cn1:pid7.a.out: Unable to initialize verbs"},
      {"NCCL WARN NET/OFI Request 0x10 completed with error. RC: 103. Error: Remote closed. "
       "Completed length: 0",
       "fail verbs.completion_error unknown", "RC: 103",
       "NCCL WARN NET/OFI Only EFA provider is supported"},
  });
}

TEST(Grammars, OfFileSystems) {
  check_twins({
      {"LustreError: 90:0:(super25.c:190:lustre_fill_super()) llite: Unable to mount <unknown>: rc "
       "= -19",
       "fail storage.mount_failed unknown", "Lustre: No such device",
       "LustreError: 90:0:(mdc_locks.c:900:mdc_enqueue_base()) work-MDT0000: ldlm_cli_enqueue "
       "failed: rc = -5"},
      {"mount.lustre: mount mgs@o2ib:/files at /files failed: Input/output error",
       "fail storage.mount_failed unknown", "at /files: Input/output error",
       "Lustre: Mounted files-client"},
      {"mount.nfs: Connection timed out", "fail storage.mount_failed unknown", "timed out",
       "mount.nfs: mount(2): Protocol not supported\nmount.nfs: trying text-based options "
       "'vers=3'"},
      {"2026-03-04_10:11:12.000+0100: [X] logAssertFailed: holdCount > 0",
       "fail process.assert node", "holdCount > 0",
       "2026-03-04_10:11:12.000+0100: [E] Connection from 10.7.0.4 timed out"},
      {"/var/spool/slurmd/job7/slurm_script: line 3: echo: write error: Disk quota exceeded",
       "fail storage.full storage", "Disk quota exceeded.",
       "run.sh: line 3: warning: setlocale: LC_ALL: cannot change locale"},
  });
}

TEST(Grammars, OfServices) {
  check_twins({
      {"100000 [AB12CD00] 0x01 -> osm_vendor_open_port: ERR 5424: Unable to open port 0x2c9",
       "fail sm.error fabric", "could not start: Unable to open port",
       "100000 [AB12CD00] 0x01 -> osm_pr_rcv_process: ERR 1F16: Cannot find requester physical "
       "port"},
      {"nv-fabricmanager[90]: detected NVSwitch fatal error 20034 on fid 0",
       "fail gpu.fabric_manager node", "20034",
       "systemd[1]: Started NVIDIA fabric manager service."},
      {"License checkout failed.\nLicense Manager Error -96\nFeature:  Optimization_Toolbox",
       "fail licence.unavailable peer", "did not answer for Optimization_Toolbox: error -96",
       "Checking out license feature solver: done"},
      {"Licensed number of users already reached.\nFlexNet Licensing error:-4,132\nRuntimeError: "
       "no session",
       "fail licence.unavailable unknown", "number of users",
       "Abaqus/Standard checked out 8 tokens from Flexnet server lic1."},
      {"Communications error with license server (-17)", "fail licence.unavailable peer",
       "did not answer", "Connected to license server lic1"},
      {"FATAL:   container creation failed: mount source /data doesn't exist",
       "fail container.failed unknown", "/data",
       "FATAL:  password authentication failed for user \"ada\""},
      {"Error: OCI runtime error: crun: setrlimit failed", "fail container.failed unknown",
       "setrlimit", "WARN[0000] Network file system detected as backing store"},
      {"slurmstepd: error: pyxis: container start failed with error code: 1\nslurmstepd: error: "
       "pyxis: printing enroot log file:\n"
       "slurmstepd: error: pyxis:     nvidia-container-cli: initialization error: driver not "
       "loaded",
       "fail slurm.launch_failed unknown", "driver not loaded",
       "pyxis: imported docker image: ubuntu"},
      {"RuntimeError: CUDA error: invalid device ordinal", "fail gpu.program_error unknown",
       "did not find its GPU",
       "E cuda_driver.cc:200] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device "
       "is detected"},
  });
}

TEST(Grammars, OfShells) {
  check_twins({
      {"job1.sh: line 8: 90 Done      cat in\n     91 Floating point exception (core dumped) | "
       "./solver",
       "fail process.segfault application", "(./solver) crashed with SIGFPE",
       "job1.sh: line 8: 90 Broken pipe   yes"},
      {"job1.sh: line 8: 90 Illegal instruction\nnext step", "fail process.segfault application",
       "A process crashed with SIGILL, at job1.sh:8", "Illegal instruction traps: 0"},
      {"/spool/slurm_script: 4: OUT: parameter not set", "fail process.exception application",
       "OUT: parameter not set, at slurm_script:4", "config: 4: tolerance: parameter not set"},
      {"run: line 9: syntax error: unexpected end of file", "fail process.exception application",
       "at run:9",
       "sh: ml: line 1: syntax error: unexpected end of file\nsh: error importing function "
       "definition for `ml'"},
      {"/spool/slurm_script:cd:2: no such file or directory: /work/a",
       "warn process.cannot_start application", "folder /work/a", "+ cd /work/a"},
      {"run.sh: line 2: env.sh: No such file or directory", "warn process.cannot_start application",
       "open env.sh", "run.sh: line 2: kill: (90) - No such process"},
      {"run.sh: line 4: ./solver\r: No such file or directory",
       "fail process.cannot_start application", "DOS line ends",
       "run.sh: line 4: [: a: integer expression expected\r\ndone\r"},
      {"/usr/bin/env: 'python3\\r': No such file or directory",
       "fail process.cannot_start application", "DOS line ends", "sed -i 's/\\r$//' run.sh"},
      {"Lmod has detected the following error: The following module(s) are "
       "unknown:\n\"hdf5/9\"\n\nPlease check",
       "warn process.cannot_start application", "unknown: \"hdf5/9\"",
       "Lmod is automatically replacing \"intel/19\" with \"gcc/12\"."},
      {"EnvironmentLocationNotFound: Not a conda environment: /home/ada/env",
       "warn process.cannot_start application", "/home/ada/env does not exist",
       "# conda environments:"},
  });
}

TEST(Grammars, AnErrorThatNoRuleKnowsIsQuotedWithItsEmitter) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"slurmstepd-cn7: error: odd thing", "Slurm (slurmstepd) reported an error: odd thing."},
      {"cn1:7:9 [0] a.cc:1 NCCL WARN odd thing", "NCCL reported an error: odd thing."},
      {"[cn1:7:0] a.c:1 UCX  ERROR odd thing", "UCX reported an error: odd thing."},
      {"libfabric:7:1::efa:cq:read_cq():9<warn> odd thing",
       "libfabric reported an error in read_cq: odd thing."},
      {"[E] Failed oddly", "GPFS reported an error: Failed oddly."},
      {"run.sh: line 3: 90 Killed  ./solver",
       "A process (./solver) was ended by SIGKILL, at run.sh:3."}};
  for (const auto& [line, summary] : cases) {
    const auto finding = only_finding(format("{}\n", line));
    EXPECT_EQ(format("{} {} {}", finding.kind, name_of(finding.severity), finding.summary()),
              format("process.error_line info {}", summary));
  }
}

TEST(Grammars, QuotesThatDifferOnlyInTheirNumbersAreOne) {
  EXPECT_EQ(only_finding("NCCL WARN Lost slot 1\nNCCL WARN Lost slot 22\n").count, 2U);
}

TEST(Grammars, AnAbortThatTheShellReportsBelongsToItsAssertion) {
  EXPECT_EQ(only_finding("a: m.c:7: f: Assertion `n' failed.\nrun.sh: line 3: 90 Aborted ./a\n")
                .summary(),
            "An assertion failed in a, in f at m.c:7: n.");
}

TEST(Grammars, TheLastLineOfMpichsErrorStackIsTheReason) {
  const std::string stack =
      "Fatal error in PMPI_Barrier: Other MPI error, error stack:\n"
      "PMPI_Barrier(400).....: MPI_Barrier(MPI_COMM_WORLD) failed\n"
      "MPIR_Barrier_impl(300): Failure during collective\n"
      "MPIR_Barrier(200).....:\n";
  for (const char* after : {"", "\n", "done\n", "(unknown)(): Other MPI error\n"}) {
    EXPECT_EQ(only_finding(stack + "dequeue(100)..........: Lost rank 3\n" + after).summary(),
              "MPI gave up in PMPI_Barrier: Lost rank 3.");
    EXPECT_EQ(only_finding(stack + "MPIDI_OFI_poll(100)...: OFI poll failed\n" + after).summary(),
              "MPI gave up in PMPI_Barrier: OFI poll failed.");
  }
}

// A second definition would silently change the first one's rules.
TEST(Grammars, NoTwoFilesDefineTheSamePart) {
  std::set<std::string> names;
  for (const auto& file : builtin_rule_texts()) {
    for (const auto& section : split_rule_file(file).value_or({})) {
      if (section.type != "parts") continue;
      for (const auto& part : section.settings)
        EXPECT_TRUE(names.emplace(part.name).second) << part.name;
    }
  }
}

}  // namespace
}  // namespace stepmortem
