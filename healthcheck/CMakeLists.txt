add_library(healthcheck STATIC
  admin_modes.cpp
  checks/adapters.cpp
  checks/errors.cpp
  checks/flapping.cpp
  checks/links.cpp
  checks/membership.cpp
  checks/orphaned_tasks.cpp
  checks/pcie.cpp
  checks/ports.cpp
  checks/rates.cpp
  drain/budget.cpp
  drain/fault_timers.cpp
  drain/node_state.cpp
  drain/policy.cpp
  drain/reason.cpp
  drain/scontrol.cpp
  examination.cpp
  health_program.cpp
  journal.cpp
  judge.cpp
  learn.cpp
  memory.cpp
  memory_json.cpp
  metrics.cpp
  observe.cpp
  orphans.cpp
  site_programs.cpp
  timetable.cpp)
target_link_libraries(healthcheck PUBLIC common)
target_precompile_headers(healthcheck REUSE_FROM common)

add_executable(stepmortem-health main.cpp)
target_link_libraries(stepmortem-health PRIVATE healthcheck)
# Loading the shared libstdc++ would take a third of a healthy run.
target_link_options(stepmortem-health PRIVATE ${static_runtime})
target_precompile_headers(stepmortem-health REUSE_FROM common)
stepmortem_install(stepmortem-health sbin)
