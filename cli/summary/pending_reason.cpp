#include "cli/summary/pending_reason.h"

#include "common/base/text.h"

namespace stepmortem {
namespace {

struct KnownReason {
  std::string_view part;  // Slurm has some 200 reasons, most of which are families of limits.
  const char* why;
  const char* next;  // The job's id takes the place of the braces.
};

constexpr const char* kWaitForStart = "Wait. \"squeue --start -j {}\" gives Slurm's estimate.";
constexpr const char* kWaitForOthers = "Wait until some of those jobs have ended.";
constexpr const char* kAskForLess = "Cancel it, and ask for less or for another partition or QOS.";
constexpr const char* kLookAtNodes =
    "Look at \"sinfo -R\" and \"scontrol show reservation\". A shorter --time may fit in before "
    "a maintenance.";

// The first row that fits counts.
constexpr KnownReason kKnownReasons[] = {
    {"DependencyNeverSatisfied", "it depends on a job that did not end as needed, so it never runs",
     "Cancel it with \"scancel {}\", mend the job that it waits for, and submit both again."},
    {"Dependency", "it waits for another job", "Wait for that job."},
    {"Priority", "jobs of higher priority are ahead of it", kWaitForStart},
    {"Resources", "it is next in line, and waits for its nodes to become free", kWaitForStart},
    {"BeginTime", "the earliest time at which it may start has not come", kWaitForStart},
    {"JobHeldUser", "its user has held it", "Let it go with \"scontrol release {}\"."},
    {"JobHeldAdmin", "an admin has held it", "An admin lets it go with \"scontrol release {}\"."},
    {"held", "its launch failed, and Slurm has held it",
     "Read slurmd's log on the node that it had, and then run \"scontrol release {}\"."},
    {"JobHoldMaxRequeue", "it was requeued too often, and Slurm has held it",
     "Find out why its runs failed, and then run \"scontrol release {}\"."},
    {"JobArrayTaskLimit", "as many of its array's tasks run as the array allows", kWaitForOthers},
    {"ReqNodeNotAvail", "a node that it needs is down, drained or reserved", kLookAtNodes},
    {"Nodes required", "the nodes that it needs are down, drained or kept for other partitions",
     kLookAtNodes},
    {"NodeDown", "a node that it needs is down", kLookAtNodes},
    {"Reservation", "its reservation has not begun, or is full", kLookAtNodes},
    {"Licenses", "it waits for a licence", "\"scontrol show licenses\" shows how many are in use."},
    {"PartitionTimeLimit", "it asks for more time than its partition allows", kAskForLess},
    {"PartitionNodeLimit", "its partition does not allow that number of nodes", kAskForLess},
    {"PartitionConfig", "it asks for more than its partition has or allows", kAskForLess},
    {"Partition", "its partition is not starting jobs", "Wait, or use another partition."},
    {"BadConstraints", "no node has what it asks for", kAskForLess},
    {"Invalid", "its account or QOS is not valid", "Submit it with another --account or --qos."},
    {"NotAllowed", "its partition does not take its account or QOS",
     "Submit it with another --account, --qos or --partition."},
    {"PerJob", "it asks for more than one job may have", kAskForLess},
    {"PerNode", "it asks for more than a job may have on one node", kAskForLess},
    {"QOSMin", "it asks for less than its QOS requires", "Ask for more, or for another QOS."},
    {"RunMinutes", "running jobs hold all the time that its account or QOS may have at once",
     kWaitForOthers},
    {"Minutes", "its account or QOS has too little of its allotted time left",
     "Ask for less time, or ask the admins for a larger allotment."},
    {"PerUser", "its user's running jobs have reached a limit", kWaitForOthers},
    {"Assoc", "the jobs of its user or account have reached a limit", kWaitForOthers},
    {"PerAccount", "the jobs of its account have reached a limit", kWaitForOthers},
    {"QOS", "the jobs of its QOS have reached a limit", kWaitForOthers},
    {"None", "the scheduler has not looked at it yet", kWaitForStart},
};

}  // namespace

PendingReason explain_pending(std::string_view reason, const std::string& job) {
  const auto* known =
      first_of(kKnownReasons, [&](const KnownReason& one) { return contains(reason, one.part); });
  if (!known) {
    return {format("Slurm's reason is \"{}\"", reason),
            "Look that up under JOB REASON CODES in \"man squeue\"."};
  }
  return {format("{} ({})", known->why, reason), format(known->next, job)};
}

}  // namespace stepmortem
