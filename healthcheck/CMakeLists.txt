add_library(healthcheck STATIC
  checks/adapters.cpp
  checks/cables.cpp
  checks/errors.cpp
  checks/flapping.cpp
  checks/links.cpp
  checks/logs.cpp
  checks/membership.cpp
  checks/never_active.cpp
  checks/orphaned_tasks.cpp
  checks/pcie.cpp
  checks/port_settings.cpp
  checks/ports.cpp
  checks/rates.cpp
  checks/readings.cpp
  checks/recovery.cpp
  checks/roce.cpp
  checks/run_checks.cpp
  drain/budget.cpp
  drain/fault_timers.cpp
  drain/node_state.cpp
  drain/policy.cpp
  drain/reason.cpp
  learn/archived_ports.cpp
  learn/follow_cards.cpp
  learn/learn.cpp
  modes/admin_modes.cpp
  modes/check_run.cpp
  modes/gate.cpp
  modes/health_program.cpp
  modes/timetable.cpp
  observe/logs.cpp
  observe/observe.cpp
  observe/orphans.cpp
  observe/previous_panic.cpp
  report/metrics.cpp
  report/node_report.cpp
  report/record_panics.cpp
  report/run_log.cpp
  report/traits.cpp
  slurm/failed_hooks.cpp
  slurm/scontrol.cpp
  slurm/starting_job.cpp
  state/gate_note.cpp
  state/state_files.cpp)
target_link_libraries(healthcheck PUBLIC common_logs)
target_precompile_headers(healthcheck REUSE_FROM common)

add_executable(stepmortem-health main.cpp)
target_link_libraries(stepmortem-health PRIVATE healthcheck)
# Loading libstdc++ is a fifth of a healthy run. A shared RE2 would load it all the same, and one
# that is built on Abseil needs dozens of archives.
find_library(RE2_ARCHIVE libre2.a PATHS ${re2_LIBDIR} NO_DEFAULT_PATH)
if(STEPMORTEM_STATIC_RUNTIME AND RE2_ARCHIVE AND re2_LIBRARIES STREQUAL re2)
  target_link_libraries(stepmortem-health PRIVATE common_logs ${RE2_ARCHIVE})
  target_link_options(stepmortem-health PRIVATE ${static_runtime})
endif()
target_precompile_headers(stepmortem-health REUSE_FROM common)
stepmortem_install(stepmortem-health sbin)
