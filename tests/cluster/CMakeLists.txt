add_test_tier(cluster_tests cluster
  crash_test.cpp
  drain_test.cpp
  harmless_test.cpp
  orphans_test.cpp
  recorder_test.cpp
  steps_test.cpp
  subnet_test.cpp)
