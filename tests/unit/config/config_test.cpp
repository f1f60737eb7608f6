#include "common/config/config.h"

#include "common/config/cluster_name.h"
#include "common/config/keys.h"
#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

class Configuration : public testing::Test {
 protected:
  Result<Config> load(const std::string& text, const std::string& node = "gpu07") {
    return load_config({files.write("main.conf", text), node});
  }
  Config good(const std::string& text, const std::string& node = "gpu07") {
    const auto config = load(text, node);
    if (!config) throw std::runtime_error(config.error().message);
    return *config;
  }
  std::string problem(const std::string& text) { return load(text).error().message; }

  Scratch files;
};

TEST_F(Configuration, RemoteCommandIsTheRestOfItsLineWithOrWithoutQuotes) {
  for (const char* text : {"", "RemoteCommand=ssh -o BatchMode=yes # Ours.",
                           "remotecommand = “ssh -o BatchMode=yes”\r\n",
                           "NodeName=gpu07 RemoteCommand='ssh' -o Batch\"Mode\"=yes"})
    EXPECT_THAT(good(text).remote_command, ElementsAre("ssh", "-o", "BatchMode=yes")) << text;
  EXPECT_THAT(good("RemoteCommand=clush -o '-l a#b' -w %H").remote_command,
              ElementsAre("clush", "-o", "-l a#b", "-w", "%H"));
  EXPECT_THAT(problem("RemoteCommand="), HasSubstr("expected a command"));
  EXPECT_THAT(problem("RemoteCommand=ssh -o 'x"), HasSubstr("a quote is not closed"));
  EXPECT_THAT(problem("TaskStacks=crash"), HasSubstr("expected yes, crashes or no"));
}

TEST_F(Configuration, TheClustersNameIsFoundInSlurmConfAndItsIncludes) {
  files.write("site.conf", "NodeName=n1 Comment=it's\r\n  clustername = \"Alpha\" # Ours.\r\n");
  const auto conf =
      "SlurmConf=" + files.write("slurm.conf", "#ClusterName=old\ninclude site.conf\n");
  EXPECT_EQ(*find_cluster_name(good(conf)), "alpha");
  EXPECT_EQ(*find_cluster_name(good(conf + "\nClusterName=Beta")), "beta");
  EXPECT_FALSE(find_cluster_name(good("SlurmConf=" + files.path("none"))));
}

TEST_F(Configuration, SlurmsCommandsGetWhatLeadsThemToAConfiglessController) {
  files.write_script("bin/squeue", "echo $SLURM_CONF_SERVER $TZ $* > " + files.path("got"));
  files.write("main.conf", format("SlurmBinDir={0}/bin\nSpoolDir={0}/none", files.path()));
  shell("SLURM_CONF_SERVER=ctl TZ=XXX-11 stepmortem show 1 --config " + files.path("main.conf"));
  EXPECT_THAT(files.read("got"), AllOf(StartsWith("ctl XXX-11 "), HasSubstr("--local")));
}

TEST_F(Configuration, HasTheDocumentedDefaults) {
  const Config config = good("");
  EXPECT_EQ(config.spool_dir, "/var/spool/stepmortem");
  EXPECT_EQ(config.drain_after, 20s);
  EXPECT_EQ(config.fabric_drain_after, 300s);
  EXPECT_EQ(config.resume_after, 600s);
  EXPECT_TRUE(sends_datagrams(config));
  EXPECT_FALSE(sends_datagrams(good("SysRoot=/srv/capture")));
  EXPECT_TRUE(reads_live_devices(good("SysRoot=/")));
}

TEST_F(Configuration, MeansTheSameHoweverItWasTyped) {
  for (const char* text :
       {"DrainAfter=120\nSpoolDir=/s/%n\n", "drainafter=2m\r\nSPOOLDIR=/s/%n/\r\n",
        "\xef\xbb\xbf DrainAfter = 2min # why\n\tSpoolDir\t=\t\"/s/%n\"",
        "DrainAfter=1 SpoolDir=/s/%n\nDrainAfter=120s"}) {
    EXPECT_EQ(good(text).drain_after, 120s) << text;
    EXPECT_EQ(good(text).spool_dir, "/s/gpu07") << text;
  }
}

TEST_F(Configuration, TheLastLineThatAppliesWinsPerPort) {
  const std::string text =
      "Port=mlx5_0:1 Rate=200\nPort=mlx5_1:1\nNodeName=gpu[01-64] Port=mlx5_0:1 Rate=400\n"
      "NodeName=gpu07 Port=mlx5_1:1 Ignore\n";
  EXPECT_EQ(good(text).ports.at("mlx5_0:1").rate_gbps, 400);
  EXPECT_TRUE(good(text).ports.at("mlx5_1:1").ignore);
  EXPECT_EQ(good(text, "cpu1").ports.at("mlx5_0:1").rate_gbps, 200);
  EXPECT_FALSE(good(text, "gpu08").ports.at("mlx5_1:1").ignore);
}

TEST_F(Configuration, ReadsAListOfNodesHoweverItWasQuoted) {
  for (const char* list : {"\"gpu08 gpu07\"", "'gpu08,\tgpu[06-07]'", "“gpu07”", "‘gpu08, gpu07’",
                           "„gpu07“", "gpu\u200b07", "login-1.a_b,gpu07,"}) {
    const auto text = format("NodeName={} Action=report", list);
    EXPECT_TRUE(good(text).report_only) << list;
    EXPECT_FALSE(good(text, "gpu09").report_only) << list;
  }
}

TEST_F(Configuration, RefusesAListOfNodesThatCouldMatchNone) {
  for (const auto& [list, cause] : {std::pair("gpu07;gpu08", "';' cannot be part of a node's name"),
                                    {"gpu*", "'*' cannot"},
                                    {"gpu0?", "'?' cannot"},
                                    {"gpu{01..64}", "'{' cannot"},
                                    {"gpu07|gpu08", "'|' cannot"},
                                    {"%n", "'%' cannot"},
                                    {"gpu07\"", "'\"' cannot"},
                                    {"gpu\u201307", "(bytes e28093) cannot"},
                                    {"\" \"", "it names no node"},
                                    {"“gpu07", "a quote is not closed"}}) {
    EXPECT_THAT(problem(format("NodeName={} Action=report", list)),
                testing::AllOf(HasSubstr("main.conf:1: "), HasSubstr(cause)));
  }
}

TEST_F(Configuration, TypographyStaysOutOfValues) {
  EXPECT_EQ(good("AdminGroup=“hpc admin”").admin_group, "hpc admin");
  EXPECT_EQ(good("AdminGroup=hpc\u202f# why").admin_group, "hpc");
  EXPECT_EQ(good("Action=report\n\ufeffSpoolDir=/s\u200b").spool_dir, "/s");
  EXPECT_EQ(good("SpoolDir=/ann’s/é").spool_dir, "/ann’s/é");
}

TEST_F(Configuration, IncludesFilesRelativeToItself) {
  files.write("more/gpu07.conf", "ResumeAfter=never\n");
  EXPECT_EQ(good("Include more/%n.conf").resume_after, std::nullopt);
  files.write("more/gpu07.conf", "\nResumeAfter=later\n");
  EXPECT_THAT(problem("Include more/%n.conf"), HasSubstr("gpu07.conf:2:"));
  EXPECT_THAT(problem("Include main.conf"), HasSubstr("main.conf:1:"));
}

TEST_F(Configuration, AnErrorNamesFileLineAndCause) {
  EXPECT_THAT(problem("\n\nDrainAftre=5"),
              HasSubstr("main.conf:3: unknown key 'DrainAftre'; did you mean DrainAfter?"));
  for (const std::string line :
       {"DrainAfter=-1", "DrainAfter=", "DrainAfter=1e99", "DrainAfter=5 m", "MaxDrain=120%",
        "MaxDrain=1.5", "Action=maybe", "SpoolDir=spool", "SpoolDir=\"/x", "Port=mlx5_0:x",
        "Port=mlx5_0:1 Speed=4", "Severity=port.down:fatal", "Severity=port.dwon:warn",
        "ErrorRate=symbol_error", "NodeName=n[1- Action=report", "NodeName=other Action=maybe"}) {
    EXPECT_THAT(problem(line), HasSubstr("main.conf:1: ")) << line;
  }
  EXPECT_THAT(problem("Severity=storage.full:fail"), HasSubstr("storage.full never drains"));
  EXPECT_THAT(load_config({files.path("absent"), "n1"}).error().message, HasSubstr("absent"));
}

TEST_F(Configuration, TheSampleIsValidWithEveryLineInForce) {
  const auto sample = source("contrib/stepmortem.conf");
  EXPECT_TRUE(load_config({sample, "n1"}));
  EXPECT_EQ(problem(must(shell(R"(sed -E 's/^#([A-Za-z]+=)/\1/' )" + sample))), "");
}

}  // namespace
}  // namespace stepmortem::test
