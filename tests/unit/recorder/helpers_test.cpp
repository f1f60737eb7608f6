// How the recorder shares out its children.
#include <sys/fsuid.h>

#include <csignal>

#include "tests/unit/recorder/recorder_test.h"

namespace stepmortem::test {
namespace {

class HelperTasks : public RecorderPartsTest {
 protected:
  void submit(const std::string& queue, Duration limit, const std::function<std::string()>& work) {
    submit(queue, limit, as_root<std::string>(work));
  }
  void submit(const std::string& queue, Duration limit, Work<std::string> work) {
    helpers.submit(question(queue, limit, std::move(work), [this](const auto& answer) {
      answers.push_back(answer ? *answer : answer.error().message);
    }));
  }
  void wait_for_answers(std::size_t count) {
    wait_until("the tasks are done", [&] {
      helpers.advance();
      return answers.size() >= count;
    });
  }

  static std::string hang() { return std::to_string(pause()); }

  Texts answers;
};

TEST_F(HelperTasks, OneThatHangsHoldsUpOnlyItsOwnQueue) {
  submit("ann's mount", kPatience, hang);
  submit("ann's mount", kPatience, [] { return std::string("ann"); });
  for (int count = 0; count < 3; ++count)
    submit("bob's mount", kPatience, [] { return std::string("bob"); });
  wait_for_answers(3);
  EXPECT_THAT(answers, ElementsAre("bob", "bob", "bob"));
}

TEST_F(HelperTasks, TheQueueGoesOnAfterATimeLimitOrACrash) {
  submit("queue", 100ms, hang);
  submit("queue", kPatience, [] { return std::to_string(raise(SIGKILL)); });
  submit("queue", kPatience, [] { return std::string("done"); });
  wait_for_answers(3);
  EXPECT_THAT(answers, ElementsAre(HasSubstr("no answer within"), HasSubstr("SIGKILL"), "done"));
}

TEST_F(HelperTasks, AFloodIsRefusedAndNotQueued) {
  for (int count = 0; count < 1100; ++count) submit("queue", kPatience, hang);
  helpers.advance();
  EXPECT_GE(answers.size(), 1100U - 1025);
  EXPECT_THAT(answers, testing::Each("too much work is waiting"));
}

TEST_F(HelperTasks, AChildKeepsTheAnswersThatItGaveBeforeItDied) {
  const auto work = [](const Reply<std::string>& reply) {
    reply(std::string("first"));
    reply(Error{"second"});
    reply(std::string("third"));
    raise(SIGKILL);
  };
  const auto then = [&](std::string output, const Result<void>& outcome) {
    EXPECT_FALSE(outcome);
    output += R"({"value":"torn)";
    EXPECT_EQ(*decode_answer<std::string>(last_answer_in(output)), "third");
    for (const auto& one : take_answers<std::string>(output))
      answers.push_back(one ? *one : one.error().message);
  };
  helpers.submit({"queue", kPatience, as_root<std::string>(work), then});
  wait_for_answers(1);
  EXPECT_THAT(answers, ElementsAre("first", "second", "third"));
}

TEST_F(HelperTasks, RunWithTheRightsThatTheyWereSubmittedWith) {
  if (geteuid() != 0) GTEST_SKIP() << "only root has rights to give up";
  const JobUser user{65534, 65534};
  const auto rights = [] {
    return format("{} files={}",
                  geteuid() == 0    ? "root"
                  : geteuid() < 100 ? "system"
                                    : "user",
                  setfsuid(static_cast<uid_t>(-1)));
  };
  const auto both = [&](const std::string& before) { return before + ", " + rights(); };
  submit("queue", kPatience, as_root<std::string>(rights));
  submit("queue", kPatience, as_job_user<std::string>(user, rights));
  submit("queue", kPatience,
         as_root_then_job_user<std::string>(
             user, [&] { return Result(rights()); }, both));
  submit("queue", kPatience, as_job_user<std::string>(user, [] {
           return format("{} {}", seteuid(0), seteuid(65534));
         }));
  wait_for_answers(4);
  EXPECT_THAT(answers, ElementsAre("root files=0", "system files=65534",
                                   "root files=0, system files=65534", "-1 -1"));
}

// The grep in loop/rights.h is a whole audit only as long as this holds.
TEST(RecorderSources, StartChildrenAndChangeRightsOnlyThroughRightsH) {
  const auto files_with = [](const Texts& calls) {
    Texts files;
    for (const auto& path : list_files_below(source("recorder"))) {
      const auto text = *read_file(path, 1 << 20);
      const auto has_a_call = [&](std::string_view line) {
        const auto code = line.substr(0, line.find("//"));
        return any_of(calls, [&](const std::string& call) { return contains(code, call); });
      };
      if (ends_with(path, ".cpp") && any_of(split(text, '\n'), has_a_call))
        files.emplace_back(base_name(path));
    }
    return files;
  };
  EXPECT_THAT(files_with({"fork()", "run_in_child", "become_user(", "take_file_rights_of(",
                          "give_up_root(", "setuid(", "seteuid(", "setresuid(", "setfsuid("}),
              ElementsAre("rights.cpp"));
  // A child that is no Work has this parameter. These two run `stepmortem serve` and py-spy.
  EXPECT_THAT(files_with({"(int output", "(int /*output"}),
              testing::UnorderedElementsAre("query_service.cpp", "python_frames.cpp"));
}

}  // namespace
}  // namespace stepmortem::test
