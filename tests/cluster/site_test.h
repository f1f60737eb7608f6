// A cluster with several users, an archive and a login node.
#pragma once

#include "tests/cluster/ticket_test.h"

namespace stepmortem::test {

class SiteTest : public TicketTest {
 protected:
  // Every Debian has these users.
  static constexpr int kAnn = 1, kBob = 2, kCleo = 3;

  void SetUp() override {
    SKIP_UNLESS_ROOT();
    must(run("mkdir -m 1777 home"));
  }

  void use_archive() const { configure("ArchiveDir=" + files().path("archive")); }

  int submit_as(int uid, const std::string& options, const std::string& script) const {
    return std::stoi(must(run(format("cd home; {} sbatch --parsable -o out.%j {} --wrap {}",
                                     as(uid), options, quote(script)))));
  }

  Ran on_login(const std::string& command, int uid = 0) const {
    return run(format("{} stepmortem --node login {}", as(uid), command));
  }
  // What --collect gives, without the details that Slurm adds only when it is asked by a job's id.
  Json collected(int id) const {
    Json summary = on_login(format("show {} --collect --json", id)).json();
    summary.erase("slurm");
    return summary;
  }
  void wait_until_archived(int id) const {
    summary_of(id);
    wait_until("the job is archived", [&] {
      const Ran ran = on_login(format("show --json {}", id));
      return ran.status == 0 && ran.json().at("findings") == show(id).json().at("findings") &&
             !ran.json().contains("more_to_come") && !ran.json().contains("no_record");
    });
  }
};

}  // namespace stepmortem::test
