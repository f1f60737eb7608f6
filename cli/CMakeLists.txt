pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive)

add_library(cli STATIC
  explain.cpp
  explain_input.cpp
  export.cpp
  job_events.cpp
  list.cpp
  node.cpp
  output/crash_text.cpp
  output/fabric_text.cpp
  output/summary_json.cpp
  output/summary_text.cpp
  show.cpp
  summary/crashes.cpp
  summary/job_findings.cpp
  summary/step_fabric.cpp
  summary/steps.cpp
  summary/summary.cpp
  summary/verdict.cpp)
target_link_libraries(cli PUBLIC common common_logs PRIVATE PkgConfig::libarchive)
target_precompile_headers(cli REUSE_FROM common)

add_executable(stepmortem main.cpp)
target_link_libraries(stepmortem PRIVATE cli)
target_precompile_headers(stepmortem REUSE_FROM common)
stepmortem_install(stepmortem bin)
