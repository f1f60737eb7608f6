add_test_tier(cluster_tests cluster
  archive_test.cpp
  bundle_test.cpp
  crash_test.cpp
  doctor_test.cpp
  drain_test.cpp
  harmless_test.cpp
  html_test.cpp
  log_drain_test.cpp
  orphans_test.cpp
  recorder_test.cpp
  soak_test.cpp
  steps_test.cpp
  subnet_test.cpp
  task_stacks_test.cpp
  verdict_test.cpp)
