#pragma once

#include "tests/support/slurm_cluster.h"
#include "tests/vm/guest_test.h"

namespace stepmortem::test {

// Slurm under cgroup v2, with the programs at their default paths and on real devices.
class RealNodeTest : public GuestTest, protected SlurmCluster {
 protected:
  void start_slurm(const std::string& slurm_conf = "") {
    configure_node(format("SlurmConf={}\nSlurmBinDir={}\nBootGrace=0", files().path("slurm.conf"),
                          built("daemons/run")));
    files().write("stepmortem.conf", "Include /etc/stepmortem/stepmortem.conf\n");
    files().write("cgroup.conf", "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n");
    start(1, "ProctrackType=proctrack/cgroup\nMessageTimeout=60\n" + slurm_conf);
  }
};

}  // namespace stepmortem::test
