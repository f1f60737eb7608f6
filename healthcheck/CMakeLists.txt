add_library(healthcheck STATIC
  admin_modes.cpp
  checks/adapters.cpp
  checks/errors.cpp
  checks/flapping.cpp
  checks/links.cpp
  checks/logs.cpp
  checks/membership.cpp
  checks/orphaned_tasks.cpp
  checks/pcie.cpp
  checks/ports.cpp
  checks/rates.cpp
  checks/readings.cpp
  checks/roce.cpp
  drain/budget.cpp
  drain/failed_hooks.cpp
  drain/fault_timers.cpp
  drain/node_state.cpp
  drain/policy.cpp
  drain/reason.cpp
  drain/scontrol.cpp
  examination.cpp
  gate/gate.cpp
  gate/gate_note.cpp
  gate/starting_job.cpp
  health_program.cpp
  judge.cpp
  kill_orphans.cpp
  memory/follow_cards.cpp
  memory/learn.cpp
  memory/memory_files.cpp
  observe/logs.cpp
  observe/observe.cpp
  observe/orphans.cpp
  observe/previous_panic.cpp
  recovery.cpp
  report/journal.cpp
  report/metrics.cpp
  report/node_report.cpp
  report/record_panics.cpp
  timetable.cpp)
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
