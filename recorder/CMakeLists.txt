# The folders are layers, in this order. A file includes only its own folder and those after it:
# daemon, hangs, crashes, evidence, archive, unwind, processes, perf, step, loop.
add_library(recorder STATIC
  archive/holdings.cpp
  archive/limits.cpp
  archive/mount.cpp
  archive/round.cpp
  archive/ship.cpp
  archive/ship_report.cpp
  archive/sweep.cpp
  archive/upkeep.cpp
  archive/writing.cpp
  crashes/slurmstepd_stacks.cpp
  crashes/task_crashes.cpp
  crashes/traced_process.cpp
  crashes/unwind_crash.cpp
  daemon/process_tracker.cpp
  daemon/query_service.cpp
  daemon/recorder.cpp
  daemon/step_end.cpp
  daemon/step_watcher.cpp
  evidence/file_systems.cpp
  evidence/gpfs_log_end.cpp
  evidence/job_state.cpp
  evidence/last_line.cpp
  evidence/lost_gpus.cpp
  evidence/port_watch.cpp
  evidence/queue_pairs.cpp
  evidence/shared_output.cpp
  evidence/snapshot_taker.cpp
  evidence/step_output.cpp
  evidence/stuck_processes.cpp
  evidence/uplinks.cpp
  evidence/written_files.cpp
  hangs/final_samples.cpp
  hangs/groups.cpp
  hangs/hang_watcher.cpp
  hangs/python_frames.cpp
  hangs/roles.cpp
  hangs/sample_threads.cpp
  hangs/signal_traps.cpp
  hangs/stack_sample.cpp
  hangs/thread_history.cpp
  hangs/threads.cpp
  hangs/user_stacks.cpp
  loop/fd_messages.cpp
  loop/helpers.cpp
  loop/listener.cpp
  loop/priority.cpp
  loop/rights.cpp
  perf/perf_events.cpp
  perf/perf_records.cpp
  perf/perf_ring.cpp
  perf/tracepoints.cpp
  processes/exit_watch.cpp
  processes/file_copies.cpp
  processes/mapped_file.cpp
  processes/namespace_reader.cpp
  processes/namespaces.cpp
  processes/process_scan.cpp
  processes/process_table.cpp
  processes/process_visitor.cpp
  processes/script_commands.cpp
  step/commands.cpp
  step/port_event_limit.cpp
  step/watched_step.cpp
  unwind/process_modules.cpp
  unwind/unwinder.cpp)
target_link_libraries(recorder PUBLIC common_logs common_symbols
                      PRIVATE PkgConfig::libnl PkgConfig::libelf)
target_precompile_headers(recorder REUSE_FROM common)

add_executable(stepmortem-recorder main.cpp)
target_link_libraries(stepmortem-recorder PRIVATE recorder)
target_precompile_headers(stepmortem-recorder REUSE_FROM common)
stepmortem_install(stepmortem-recorder libexec/stepmortem)
