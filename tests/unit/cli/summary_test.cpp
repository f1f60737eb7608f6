// Summaries of more nodes, and of odder input, than the test cluster gives.
#include <random>

#include "tests/support/matchers.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

class Show : public testing::Test {
 protected:
  void add(int node, const std::string& type, const Json& members) {
    Json event = {{"format", 1},
                  {"type", type},
                  {"node", format("cn{}", node)},
                  {"boot", "b"},
                  {"writer", "plugin"},
                  {"seq", lines.size()},
                  {"job", 42},
                  {"step", "0"},
                  {"stepd", "1"},
                  {"restart", 0},
                  {"time_us", 1000000 + lines.size()}};
    event.update(members);
    lines.push_back(to_line(event));
  }
  void add_crash(int node, const std::string& offset) {
    add(node, "step.start", {{"uid", 1042}, {"program", "a.out"}});
    add(node, "crash", {{"signal", 11}, {"pid", 100 + node}});
    add(node, "crash.stack",
        {{"frames", {{{"path", "/no/such/lib.so"}, {"build_id", "ab"}, {"offset", offset}}}}});
  }
  Ran show(const std::string& options) {
    return shell(
        format("stepmortem show {} - < {}", options, files.write("in", join(lines, "\n"))));
  }

  Scratch files;
  Texts lines;
};

TEST_F(Show, FitsOneScreenHoweverLargeTheJob) {
  for (int node = 1; node <= 1000; ++node) add_crash(node, node == 500 ? "0x20" : "0x10");
  EXPECT_THAT(each(show("--json").json().at("crashes"), "nodes"),
              testing::UnorderedElementsAre("cn[1-499,501-1000]", "cn500"));
  EXPECT_LE(split(must(show("")), '\n').size(), 30U);
}

TEST_F(Show, CountsAnUplinkOnceHoweverManyNodesReadIt) {
  for (const int node : {1, 2}) {
    add(node, "step.start", {{"uid", 1042}, {"program", "a.out"}});
    add(node, "task.exit", {{"rank", node}, {"status", 256}});
    const Json leaf = {{"switch", {{"guid", "0x1"}, {"name", "leaf1"}, {"port", node}}},
                       {"uplinks", 4},
                       {"uplinks_read", {4 + node, 8}}};
    add(node, "cables", {{"leaves", Json::array({leaf})}});
  }
  EXPECT_THAT(must(show("--full")), HasSubstr("uplinks of leaf1: 3 of 4 read"));
}

TEST_F(Show, GivesTheSameForEventsInAnyOrderAndRepeated) {
  for (int node = 1; node <= 5; ++node) add_crash(node, "0x10");
  const auto expected = must(show("--json"));
  const Texts once = lines;
  lines.insert(lines.end(), once.begin(), once.end());
  std::shuffle(lines.begin(), lines.end(), std::mt19937(1));
  EXPECT_EQ(must(show("--json")), expected);
}

TEST_F(Show, GivesTheSameForEventsThatAnotherProgramHasSpacedAndEscaped) {
  add_crash(1, "0x10");
  add(2, "step.start",
      {{"a", Json::array()},
       {"environment", {{"UCX_X", "]}\\\",{ é"}}},
       {"program", "b\\"},
       {"z", {{"z", Json::object()}}}});
  add(2, "task.exit", {{"rank", 1}, {"status", 256}});
  const auto expected = must(show("--json"));
  EXPECT_THAT(expected, HasSubstr(R"("]}\\\",{ \u00e9")"));
  for (auto& line : lines) {
    line = to_document(parse_object(line));
    std::replace(line.begin(), line.end(), '\n', '\t');
  }
  EXPECT_EQ(must(show("--json")), expected);
}

TEST_F(Show, NeverNamesAFrameFromAnotherBuildOfItsModule) {
  add(1, "crash", {{"signal", 11}});
  const auto program = built("tests/reaper");
  const auto main = must(shell(format("nm {} | awk '$3 == \"main\" {{ print $1 }}'", program)));
  const auto id = must(shell(format("readelf -n {} | awk '/Build ID/ {{ print $3 }}'", program)));
  add(1, "crash.stack",
      {{"frames",
        {{{"path", program}, {"build_id", "0123"}, {"offset", "0x" + main}},
         {{"path", program}, {"build_id", id}, {"offset", "0x" + main}}}}});
  EXPECT_THAT(each(show("--json").json().at("crashes").at(0).at("frames"), "function"),
              ElementsAre("", "main"));
}

TEST_F(Show, EscapesWhatAUserChose) {
  add(1, "step.start", {{"program", "\x1b]0;owned\x07"}, {"environment", {{"UCX_X", "\x1b[2J"}}}});
  add(1, "task.start", {{"rank", 0}});
  for (const char* options : {"", "--full", "--json"}) {
    EXPECT_THAT(must(show(options)), testing::AllOf(HasSubstr("owned"), Not(HasSubstr("\x1b"))));
  }
}

TEST_F(Show, SaysWhichNodesItHasNotHeardFrom) {
  add(1, "step.start", {{"node_count", 2}, {"node_list", "cn[1-2]"}});
  EXPECT_THAT(must(show("")), HasSubstr("Nothing arrived from cn2."));
}

TEST_F(Show, SurvivesAValueOfAnyTypeUnderAnyKey) {
  add_crash(1, "0x10");
  add(1, "task.exit", {{"rank", 0}, {"status", 256}});
  const Texts whole = lines;
  for (const Json& odd : {Json(), Json(-1e300), Json(INT64_MIN), Json("x"), Json({1, {{}}})}) {
    lines = whole;
    for (const auto& line : whole) {
      const Json event = parse_object(line);
      for (const auto& item : event.items()) {
        Json changed = event;
        changed["stepd"] = std::to_string(lines.size());
        changed[item.key()] = odd;
        lines.push_back(to_line(changed));
      }
    }
    EXPECT_THAT(must(show("--full")), StartsWith("Job 42"));
  }
}

TEST_F(Show, RefusesInputWithoutEvents) {
  lines = {"ssh: connect to host cn1 port 22: No route to host"};
  const Ran ran = show("");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("no job's events"));
}

TEST_F(Show, StepsOfOneInstantAreInTheOrderOfTheirNumbersAndACrashInThousandsTakesOneShortLine) {
  for (int step = 0; step < 20000; step += step < 12 ? 1 : 2) {
    const auto name = std::to_string(step);
    const auto add_to_step = [&](const char* type, Json members) {
      members.update({{"step", name}, {"stepd", name}, {"time_us", 1}});
      add(1, type, members);
    };
    add_to_step("crash", {{"signal", 11}, {"pid", 100 + step}});
    add_to_step("crash.stack", {{"frames", {{{"path", "/no/such/lib.so"}, {"offset", "0x10"}}}}});
  }
  const auto text = must(show(""));
  EXPECT_THAT(text, HasSubstr("step 0-12,14,16,"));
  for (const auto line : split(text, '\n')) EXPECT_LT(line.size(), 400U);
  const auto names = each(show("--json").json().at("steps"), "step");
  EXPECT_THAT(Texts(names.begin(), names.begin() + 3), ElementsAre("0", "1", "2"));
}

TEST_F(Show, APrintedMemlockLimitBlamesTheNodeOnlyIfTheNodeGaveIt) {
  const auto blame_with = [&](const Json& given) {
    lines.clear();
    add(1, "step.start", {{"uid", 1042}});
    add(1, "step.launch", {{"limits", {{"memlock", given}}}});
    add(1, "task.exit", {{"rank", 0}, {"status", 256}});
    add(1, "step.end", {{"failed", true}});
    const Json finding = {{"kind", "verbs.memlock"},
                          {"severity", "fail"},
                          {"blame", "node"},
                          {"summary", "no memory"},
                          {"fields", {{"limit", "4 kbytes"}}}};
    add(1, "log", {{"source", "stderr"}, {"findings", {finding}}});
    return text_at(show("--json").json().at("verdict"), "blame");
  };
  EXPECT_EQ(blame_with(4096), "node");
  EXPECT_EQ(blame_with(8 << 20), "unknown");
  EXPECT_EQ(blame_with("unlimited"), "unknown");
}

TEST_F(Show, SaysWhenMigHidesWhichGpuTheJobHad) {
  add(1, "step.start", {{"uid", 1042}});
  const Json finding = {{"kind", "gpu.fault"},
                        {"severity", "fail"},
                        {"blame", "node"},
                        {"summary", "Xid 79"},
                        {"fields", {{"held", false}, {"mig", true}}}};
  add(1, "task.exit", {{"rank", 0}, {"status", 256}});
  add(1, "step.end", {{"failed", true}});
  add(1, "log", {{"source", "node"}, {"findings", {finding}}});
  EXPECT_THAT(must(show("")), AllOf(HasSubstr("Blame: unknown"), HasSubstr("MIG hides which GPU")));
}

}  // namespace
}  // namespace stepmortem::test
