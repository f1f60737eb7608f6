#include "cli/commands/bundle/redactor.h"

#include "tests/support/matchers.h"

namespace stepmortem::test {
namespace {

std::string redacted(const std::string& text) {
  Json event = {{"user", "ann"},
                {"node", "cn07"},
                {"node_list", "cn[07-09]"},
                {"summary", text},
                {"switch", {{"name", "MF0;leaf-3:MQM8700/U1"}, {"guid", "0xb8599f0300c2a1d0"}}}};
  Redactor redactor;
  redactor.learn(event);
  redactor.redact(event);
  return event.at("summary");
}

TEST(Redactor, GivesOneValueOneStandInHoweverItIsSpelt) {
  EXPECT_EQ(redacted("cn07, cn07-ib0, cn07.hpc.example.org and cn[07-09] for ann."),
            "host1, host1-ib0, host1 and host[1-3] for user1.");
  EXPECT_EQ(redacted("10.0.0.9@o2ib, 10.0.0.1:988, 10.0.0.9"),
            "address1@o2ib, address2:988, address1");
  EXPECT_EQ(redacted("fe80::b859:9f03:c2:a1d0 is fe80:0000:0000:0000:b859:9f03:00c2:a1d0"),
            "address1 is address1");
  EXPECT_EQ(redacted("0xb8599f0300c2a1d0 b859:9f03:00c2:a1d0 at b8:59:9f:c2:a1:d0"),
            "guid1 guid1 at address1");
  EXPECT_EQ(redacted("/home/ann/a.c:7 '/home/ann/b' X=/scratch/p12/c:/home/bob"),
            "/path1/a.c:7 '/path1/b' X=/path2/c:/path3");
  EXPECT_EQ(redacted("on MF0;leaf-3:MQM8700/U1 port 4"), "on switch1 port 4");
}

TEST(Redactor, TellsSwitchesApartWhoseNamesBeginAlike) {
  Json event = {{"summary", "leaf 12 port 3, leaf 1 port 4, leaf"}};
  for (const char* name : {"leaf 12", "leaf 1"})
    event["ports"].push_back({{"switch", {{"name", name}}}});
  Redactor redactor;
  redactor.learn(event);
  redactor.redact(event);
  EXPECT_EQ(event.at("summary"), "switch1 port 3, switch2 port 4, leaf");
}

TEST(Redactor, KeepsWhatAVendorNeeds) {
  for (const char* text : {"/usr/lib64/libmpi.so.40+0x1f2e in solver::add at 14:02:10",
                           "mlx5_0:1/IB 0000:3b:00.0 ff12:401b:ffff::ffff:ffff",
                           "ip 00007f3a12345678 RIP ffffffff81000000 in btl_openib.c, planning"}) {
    EXPECT_EQ(redacted(text), text);
  }
}

TEST(Redactor, TakesAUsersNameOutOfWordsAndAHostOutOfAVariable) {
  EXPECT_EQ(redacted("slurm-ann.out ann_solver banner"), "slurm-user1.out user1_solver banner");
  Json event = {{"environment", {{"NCCL_COMM_ID", "gateway:1234"}, {"UCX_TLS", "rc,sm"}}}};
  Redactor().redact(event);
  EXPECT_EQ(to_line(event), R"({"environment":{"NCCL_COMM_ID":"hosts1","UCX_TLS":"rc,sm"}})");
}

// To name each of its hosts would outlast the test's time limit.
TEST(Redactor, DoesNotExpandAMadeUpNodeList) {
  std::string list;
  for (int range = 0; range < 9000; ++range) list += format("r{}n[1-200000],", range);
  Json event = {{"job_nodes", list}, {"summary", list}};
  Redactor redactor;
  redactor.learn(event);
  redactor.redact(event);
  EXPECT_EQ(event.at("job_nodes"), "hosts1");
}

}  // namespace
}  // namespace stepmortem::test
