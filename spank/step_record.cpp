#include "spank/step_record.h"

#include <unistd.h>

#include "common/base/trusted_directory.h"
#include "common/events/plugin_events.h"
#include "common/events/step_hold.h"
#include "spank/log.h"
#include "spank/signal_safe/crash_handler.h"
#include "spank/step_facts.h"
#include "spank/unwinder_library.h"

namespace stepmortem {
namespace {

// Only the pages that get written cost anything.
constexpr std::size_t kBufferSize = std::size_t{256} << 10;

Result<Config> load_plugin_config(const std::vector<std::string_view>& arguments) {
  constexpr std::string_view kConfigArgument = "config=";
  ConfigSource source;
  for (const auto argument : arguments) {
    if (!starts_with(argument, kConfigArgument)) {
      return Error{
          format("unknown argument '{}' in plugstack.conf; only config=PATH is taken", argument)};
    }
    source.path = argument.substr(kConfigArgument.size());
  }
  return load_config(source);
}

}  // namespace

StepRecord::StepRecord(EventOrigin origin)
    : pid_(getpid()), writer_(std::move(origin)), buffer_(new char[kBufferSize]) {}

std::unique_ptr<StepRecord> StepRecord::start(spank_t spank,
                                              const std::vector<std::string_view>& arguments) {
  const auto give_up = [](const Error& error) {
    log_once(format("not recording this step: {}", printable(error.message)));
    return nullptr;
  };
  const auto config = load_plugin_config(arguments);
  if (!config) return give_up(config.error());
  const StepId step = identify_step(spank);
  if (step.job >= kFirstIdWithoutAllocation) return nullptr;
  auto record = std::make_unique<StepRecord>(
      EventOrigin{config->node, boot_id(), "plugin-" + step.stepd, step});
  if (auto created = create_event_file(*config, record->writer_); !created) {
    return give_up(created.error());
  }

  mark_inherited_restart_count(spank);
  if (const auto count = find_restart_count(spank)) {
    record->writer_.set_restart_count(*count);
  } else if (step.step == kBatchStep && record->task_page_) {
    // Only the forked task of a batch step is told the restart count before it ends.
    record->writer_.keep_restart_count_in(&record->task_page_->restart_count);
  }
  record->write(describe_step(spank));
  bool has_recorder = false;
  if (const auto made = make_trusted_directory(config->run_dir); !made) {
    log_once(format("no fabric snapshot or recorder: {}", made.error().message));
  } else {
    record->copy_latest_snapshot(*config);
    const auto mark = link_open_step(*config, step, record->writer_.path());
    if (!mark) log_once(mark.error().message);
    record->open_marker_ = mark.value_or("");
    has_recorder = record->notify_recorder_of_start(*config);
  }
  // Loading libunwind takes a quarter of the plugin's time, so with a recorder it is put off until
  // a crash. If a held lock then keeps it from loading, the recorder still gets the stack.
  const Unwinder unwinder = has_recorder ? Unwinder() : load_unwinder();
  // This comes last, so that the handler is never left with a record that an exception has freed.
  install_crash_handler(record->writer_, record->recorder_, unwinder);
  return record;
}

bool StepRecord::in_slurmstepd() const {
  return getpid() == pid_;
}

template <typename Body>
void StepRecord::write(const Body& body) {
  if (!writer_.write_through({buffer_.get(), kBufferSize}, body))
    log_once(errno_error("write", writer_.path()).message);
}

void StepRecord::copy_latest_snapshot(const Config& config) {
  const auto snapshot = read_file(latest_snapshot_path(config), kBufferSize / 2);
  if (!snapshot || !starts_with(*snapshot, "{") || contains(*snapshot, "\n")) return;
  // The snapshot has its own clocks, so its age follows from the event's.
  const auto copy = [&](JsonLine& line, std::string_view key) { line.raw(key, *snapshot); };
  write(event::FabricOf<decltype(copy)>{copy, SnapshotTime::kBefore});
}

bool StepRecord::notify_recorder_of_start(const Config& config) {
  const auto address = recorder_address(config);
  if (address) recorder_.set_address(*address);
  const bool reached = address && recorder_.send_message(writer_, message::StepStarted());
  // A recorder that has died leaves its socket behind.
  expects_recorder_ = reached || (address && errno != ENOENT);
  if (reached) return true;
  const Error problem =
      address ? errno_error("reach the recorder at", address->sun_path) : address.error();
  log_once(problem.message + "; recording without it");
  return false;
}

void StepRecord::record_task_start(spank_t spank) {
  const auto task = identify_task(spank);
  if (!task) return;
  if (!std::exchange(launched_, true)) {
    event::StepLaunch launch = describe_launch(spank, task->pid);
    launch.mode = mode_;
    launch.expects_recorder = expects_recorder_;
    write(launch);
  }
  event::TaskStart start{task->rank, task->pid};
  if (const auto process = read_process_status(task->pid)) start.start_ticks = process->start_ticks;
  write(start);
}

void StepRecord::record_from_task(spank_t spank) {
  if (task_page_) task_page_->note_output_files();
  if (writer_.origin().step->step != kBatchStep) return;
  if (const auto count = find_restart_count(spank)) writer_.set_restart_count(*count);
}

void StepRecord::record_task_exit(spank_t spank) {
  const auto task = identify_task(spank);
  int status = 0;
  if (!task || spank_get_item(spank, S_TASK_EXIT_STATUS, &status) != ESPANK_SUCCESS) return;
  write(event::TaskExit{task->rank, task->pid, status, status == 0 ? 0 : count_oom_kills(spank)});
  if (status != 0 && !std::exchange(failed_, true))
    recorder_.send_message(writer_, message::TaskFailed());
  if (mode_ == event::kModeOn) notices_.pass_on_at_exit(status);
}

void StepRecord::record_end(bool by_exit_hook) {
  if (std::exchange(ended_, true)) return;
  // The extern step never has a task of the job's, so that is no failure there.
  const bool no_task = !launched_ && writer_.origin().step->step != kExternStep;
  message::StepEnded ended{failed_ || !by_exit_hook || no_task};
  write(event::StepEnd{ended.failed, !by_exit_hook, no_task, no_task && !reached_user_init_});
  unlink(open_marker_.c_str());
  if (task_page_) {
    const auto& [error, output] = std::tie(task_page_->standard_error, task_page_->standard_output);
    if (error.path[0] == '/')
      std::tie(ended.stderr_path, ended.stderr_offset) = std::tie(error.path, error.size);
    if (output.path[0] == '/' && ended.stderr_path != output.path)
      std::tie(ended.stdout_path, ended.stdout_offset) = std::tie(output.path, output.size);
  }
  if (!recorder_.send_message(writer_, ended)) {
    log_once(errno_error("reach", "the recorder").message +
             "; no fabric snapshot of the step's end");
  }
  wait_for_holders_of_step(writer_.file());
}

}  // namespace stepmortem
