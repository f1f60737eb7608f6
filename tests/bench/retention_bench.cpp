// Checks that the spool and the archive keep to their limits at 200 short steps a second. Slurm
// cannot launch that many on two cores, so this program talks to a real recorder as the plugin
// does.
#include <sys/socket.h>

#include "common/base/process.h"
#include "common/config/folders.h"
#include "common/events/event.h"
#include "common/events/recorder_socket.h"
#include "tests/bench/measure.h"
#include "tests/support/slurm_cluster.h"

namespace stepmortem::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t kSteps = 8000;
constexpr Duration kPace = 5ms;
constexpr int kSpoolMegabytes = 32;
constexpr int kArchiveMegabytes = 8;

void run_made_up_step(const Config& config, std::uint32_t job, bool fails) {
  const auto stepd = unique_suffix();
  EventWriter writer({config.node, boot_id(), "plugin-" + stepd, StepId{job, "0", stepd}});
  const UniqueFd recorder = connect_to_recorder(*recorder_address(config));
  if (!recorder || !create_event_file(config, writer))
    throw std::runtime_error("a step could not start");
  const auto tell = [&](const auto& message) {
    char buffer[kMaxRecorderMessage];
    const auto packet = writer.encode_message({buffer, sizeof buffer}, message);
    send(recorder.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
  };
  const auto record = [&](const auto& body) {
    if (!write_event(writer, body)) throw std::runtime_error("a step could not write");
  };
  record(event::StepStart{{}, 1000});
  tell(message::StepStarted());
  record(event::TaskExit{0, std::nullopt, fails ? 1 << 8 : 0});
  record(event::StepEnd{fails});
  tell(message::StepEnded{fails});
}

void measure_retention(Scorecard& scorecard) {
  SlurmCluster node;
  node.configure(format("SpoolMaxSize={}M\nArchiveMaxSize={}M\nArchiveDir={}", kSpoolMegabytes,
                        kArchiveMegabytes, node.files().path("archive")));
  node.sysfs("n1").add_infiniband_port("mlx5_0");
  node.start_recorder("n1");
  const auto config = load_config({node.files().path("stepmortem.conf"), "n1"});
  const auto meter =
      node.run_in_background("while sleep 0.3; do du -sk spool.n1 archive >> sizes; done");
  const Duration started = uptime();
  for (std::uint32_t job = 1; job <= kSteps; ++job) {
    run_made_up_step(*config, job, job % 10 == 0);
    sleep_for(std::max(started + kPace * job - uptime(), Duration()));
  }
  const auto peak_of = [&](const char* folder) {
    return std::stod(must(node.run(format("grep {} sizes | sort -n | tail -1", folder)))) / 1024;
  };
  print(format("{} steps in {}\n", kSteps, format_duration(uptime() - started)));
  scorecard.at_most("the spool's peak, against SpoolMaxSize", peak_of("spool") / kSpoolMegabytes,
                    1);
  scorecard.at_most("the archive's peak, against ArchiveMaxSize",
                    peak_of("archive") / kArchiveMegabytes, 1);
}

}  // namespace
}  // namespace stepmortem::test

int main() {
  return stepmortem::test::run_benchmark(stepmortem::test::measure_retention);
}
