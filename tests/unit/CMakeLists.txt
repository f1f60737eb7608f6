add_test_tier(unit_tests unit
  base/child_test.cpp
  base/files_test.cpp
  base/text_test.cpp
  cli/summary_test.cpp
  config/config_test.cpp
  events/spool_test.cpp
  fabric/probe_test.cpp
  healthcheck/checks_test.cpp
  healthcheck/counters_test.cpp
  healthcheck/integration_test.cpp
  healthcheck/policy_property_test.cpp
  healthcheck/policy_test.cpp
  healthcheck/reason_test.cpp)
add_subdirectory(logs)
