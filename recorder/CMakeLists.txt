add_library(recorder STATIC
  archive/mount.cpp
  archive/holdings.cpp
  archive/limits.cpp
  archive/round.cpp
  archive/ship.cpp
  archive/ship_report.cpp
  archive/sweep.cpp
  archive/writing.cpp
  hangs/end_looks.cpp
  hangs/groups.cpp
  hangs/hang_watcher.cpp
  hangs/look.cpp
  hangs/python_frames.cpp
  hangs/roles.cpp
  hangs/sample_threads.cpp
  hangs/signal_traps.cpp
  hangs/threads.cpp
  hangs/trail.cpp
  hangs/user_stacks.cpp
  helpers.cpp
  job_state.cpp
  last_line.cpp
  listener.cpp
  priority.cpp
  query_service.cpp
  recorder.cpp
  stacks/crash_catcher.cpp
  stacks/as_user.cpp
  stacks/fd_messages.cpp
  stacks/file_copies.cpp
  stacks/mapped_file.cpp
  stacks/namespace_reader.cpp
  stacks/namespaces.cpp
  stacks/perf_events.cpp
  stacks/perf_records.cpp
  stacks/perf_ring.cpp
  stacks/process_modules.cpp
  stacks/process_scan.cpp
  stacks/process_table.cpp
  stacks/process_visitor.cpp
  stacks/task_crashes.cpp
  stacks/tracepoints.cpp
  stacks/unwind_sample.cpp
  stacks/unwinder.cpp
  step_end.cpp
  step_output.cpp
  step_watcher.cpp
  upkeep.cpp
  watched_step.cpp
  witnesses/error_line.cpp
  witnesses/file_systems.cpp
  witnesses/gpfs_log_end.cpp
  witnesses/job_output.cpp
  witnesses/port_event_limit.cpp
  witnesses/port_watch.cpp
  witnesses/queue_pairs.cpp
  witnesses/shared_output.cpp
  witnesses/snapshot_taker.cpp
  witnesses/stuck_processes.cpp
  witnesses/thread_stacks.cpp
  witnesses/traced_process.cpp)
target_link_libraries(recorder PUBLIC common_logs common_symbols
                      PRIVATE PkgConfig::libnl PkgConfig::libelf)
target_precompile_headers(recorder REUSE_FROM common)

add_executable(stepmortem-recorder main.cpp)
target_link_libraries(stepmortem-recorder PRIVATE recorder)
target_precompile_headers(stepmortem-recorder REUSE_FROM common)
stepmortem_install(stepmortem-recorder libexec/stepmortem)
