add_library(recorder STATIC
  recorder/archive/mount.cpp
  recorder/archive/holdings.cpp
  recorder/archive/limits.cpp
  recorder/archive/round.cpp
  recorder/archive/ship.cpp
  recorder/archive/ship_report.cpp
  recorder/archive/sweep.cpp
  recorder/archive/writing.cpp
  recorder/hangs/end_looks.cpp
  recorder/hangs/groups.cpp
  recorder/hangs/hang_watcher.cpp
  recorder/hangs/look.cpp
  recorder/hangs/python_frames.cpp
  recorder/hangs/roles.cpp
  recorder/hangs/sample_threads.cpp
  recorder/hangs/signal_traps.cpp
  recorder/hangs/threads.cpp
  recorder/hangs/trail.cpp
  recorder/hangs/user_stacks.cpp
  recorder/helpers.cpp
  recorder/job_state.cpp
  recorder/last_line.cpp
  recorder/listener.cpp
  recorder/priority.cpp
  recorder/query_service.cpp
  recorder/recorder.cpp
  recorder/stacks/crash_catcher.cpp
  recorder/stacks/as_user.cpp
  recorder/stacks/fd_messages.cpp
  recorder/stacks/file_copies.cpp
  recorder/stacks/mapped_file.cpp
  recorder/stacks/namespace_reader.cpp
  recorder/stacks/namespaces.cpp
  recorder/stacks/perf_events.cpp
  recorder/stacks/perf_records.cpp
  recorder/stacks/perf_ring.cpp
  recorder/stacks/process_modules.cpp
  recorder/stacks/process_scan.cpp
  recorder/stacks/process_table.cpp
  recorder/stacks/process_visitor.cpp
  recorder/stacks/task_crashes.cpp
  recorder/stacks/tracepoints.cpp
  recorder/stacks/unwind_sample.cpp
  recorder/stacks/unwinder.cpp
  recorder/step_end.cpp
  recorder/step_output.cpp
  recorder/step_watcher.cpp
  recorder/upkeep.cpp
  recorder/watched_step.cpp
  recorder/witnesses/error_line.cpp
  recorder/witnesses/file_systems.cpp
  recorder/witnesses/gpfs_log_end.cpp
  recorder/witnesses/job_output.cpp
  recorder/witnesses/port_event_limit.cpp
  recorder/witnesses/port_watch.cpp
  recorder/witnesses/queue_pairs.cpp
  recorder/witnesses/shared_output.cpp
  recorder/witnesses/snapshot_taker.cpp
  recorder/witnesses/stuck_processes.cpp
  recorder/witnesses/thread_stacks.cpp
  recorder/witnesses/traced_process.cpp)
target_link_libraries(recorder PUBLIC common_logs common_symbols
                      PRIVATE PkgConfig::libnl PkgConfig::libelf)
target_precompile_headers(recorder REUSE_FROM common)

add_executable(stepmortem-recorder recorder/main.cpp)
target_link_libraries(stepmortem-recorder PRIVATE recorder)
target_precompile_headers(stepmortem-recorder REUSE_FROM common)
stepmortem_install(stepmortem-recorder libexec/stepmortem)

if(NOT STEPMORTEM_PLUGIN)
  return()
endif()

find_path(SLURM_INCLUDE_DIR slurm/spank.h DOC "Holds slurm/spank.h of the Slurm that the nodes run")
if(NOT SLURM_INCLUDE_DIR)
  message(FATAL_ERROR "slurm/spank.h not found: install Slurm's headers (libslurm-dev, "
                      "slurm-devel), or set SLURM_INCLUDE_DIR")
endif()
pkg_check_modules(libunwind REQUIRED libunwind)

add_library(spank_stepmortem MODULE
  plugin/environment.cpp
  plugin/hooks.cpp
  plugin/log.cpp
  plugin/signal_safe/crash_handler.cpp
  plugin/signal_safe/crash_report.cpp
  plugin/signal_safe/modules.cpp
  plugin/signal_safe/recorder_link.cpp
  plugin/signal_safe/registers.cpp
  plugin/signal_safe/unwind.cpp
  plugin/step_facts.cpp
  plugin/step_record.cpp
  plugin/task_page.cpp
  plugin/unwinder_library.cpp
  plugin/user_notices.cpp
  plugin/user_option.cpp)
target_include_directories(spank_stepmortem SYSTEM PRIVATE ${SLURM_INCLUDE_DIR} ${libunwind_INCLUDE_DIRS})
target_link_libraries(spank_stepmortem PRIVATE common_core ${CMAKE_DL_LIBS})
target_precompile_headers(spank_stepmortem PRIVATE <algorithm> <chrono> <map> <fmt/format.h>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map)
# nodelete: Slurm unloads plugins while its threads still run, and the handler must stay.
# noseparate-code: every srun and slurmstepd loads the plugin, and each segment adds to that.
target_link_options(spank_stepmortem PRIVATE ${static_runtime}
                    LINKER:-z,nodelete,-z,noseparate-code LINKER:--version-script=${exports})
set_target_properties(spank_stepmortem PROPERTIES PREFIX "" LINK_DEPENDS ${exports})
stepmortem_install(spank_stepmortem lib/stepmortem)
