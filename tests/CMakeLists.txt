set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(reaper support/testbed/reaper.cpp)
target_link_libraries(reaper PRIVATE common_core)
add_executable(group_member support/testbed/group_member.cpp)
target_link_libraries(group_member PRIVATE PkgConfig::libibumad)
add_library(leave_simulator MODULE support/testbed/leave_simulator.cpp)
add_library(loopback_only MODULE support/testbed/loopback_only.cpp)
add_library(fault_plugin MODULE support/testbed/fault_plugin.cpp)
target_include_directories(fault_plugin SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
# Tests look for its functions and lines in stacks.
target_compile_options(fault_plugin PRIVATE -O0 -g2)
add_custom_target(testbed DEPENDS reaper group_member leave_simulator loopback_only fault_plugin
                  stepmortem stepmortem-health stepmortem-recorder spank_stepmortem)

if(NOT STEPMORTEM_TESTS)
  return()
endif()

find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()

add_library(test_support STATIC
  support/fake_sysfs.cpp
  support/scratch.cpp
  support/shell.cpp
  support/simulated_fabric.cpp
  support/simulated_site.cpp
  support/slurm_cluster.cpp)
target_link_libraries(test_support PUBLIC healthcheck GTest::gmock)
target_compile_definitions(test_support PUBLIC STEPMORTEM_BUILD_DIR="${PROJECT_BINARY_DIR}"
                           STEPMORTEM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the tests would double the time that they take to build.
target_compile_options(test_support PUBLIC -O0 -g0)
target_precompile_headers(test_support PRIVATE support/matchers.h <filesystem> <random>)

add_library(datagram_tap MODULE support/testbed/datagram_tap.cpp)
target_link_libraries(datagram_tap PRIVATE PkgConfig::libibumad ${CMAKE_DL_LIBS})

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support GTest::gtest_main)
  target_precompile_headers(${name} REUSE_FROM test_support)
  add_dependencies(${name} testbed datagram_tap)
endfunction()

# Each test is run by itself, under the tier's label.
function(add_test_tier name label)
  add_test_program(${name} ${ARGN})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${label} TIMEOUT 400)
endfunction()

add_subdirectory(unit)
add_subdirectory(cluster)
add_subdirectory(vm)
add_subdirectory(bench)
