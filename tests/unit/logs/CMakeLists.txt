include(CheckLinkerFlag)

# One program in each layout that changes what a segfault line means.
set(link_joined -fuse-ld=bfd -pie -Wl,-z,noseparate-code)
set(link_separate -fuse-ld=bfd -pie -Wl,-z,separate-code)
set(link_fixed -fuse-ld=bfd -no-pie -Wl,-z,separate-code)
set(link_lld -pie -fuse-ld=lld)
set(layouts joined separate fixed)
check_linker_flag(CXX -fuse-ld=lld HAVE_LLD)
if(HAVE_LLD)
  list(APPEND layouts lld)
endif()
add_library(crash_fixture OBJECT crash_fixture.cpp)
target_compile_options(crash_fixture PRIVATE -O0 -g -fno-sanitize=all)

add_executable(logs_tests
  catalogue_test.cpp
  error_lines_test.cpp
  explain_test.cpp
  findings_test.cpp
  grammar_test.cpp
  log_testing.cpp
  node_logs_test.cpp
  node_state_test.cpp
  program_errors_test.cpp
  shapes_test.cpp)
foreach(layout IN LISTS layouts)
  add_executable(crash_${layout} $<TARGET_OBJECTS:crash_fixture>)
  target_link_options(crash_${layout} PRIVATE ${link_${layout}} -fno-sanitize=all)
  set_target_properties(crash_${layout} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fixtures)
  add_dependencies(logs_tests crash_${layout})
endforeach()
add_dependencies(logs_tests stepmortem)
list(JOIN layouts " " layout_words)
target_compile_definitions(logs_tests PRIVATE
  CRASH_FIXTURES="${CMAKE_CURRENT_BINARY_DIR}/fixtures"
  CRASH_LAYOUTS="${layout_words}"
  STEPMORTEM_PROGRAM="$<TARGET_FILE:stepmortem>")
target_compile_options(logs_tests PRIVATE -O0 -g1)
target_link_libraries(logs_tests PRIVATE cli healthcheck recorder GTest::gtest_main PkgConfig::libarchive)
# Most of the time goes into GoogleTest's and JSON's templates, which one unit compiles once.
set_target_properties(logs_tests PROPERTIES UNITY_BUILD ON)
add_test(NAME Logs COMMAND logs_tests --gtest_filter=-Properties.*)
add_test(NAME LogProperties COMMAND logs_tests --gtest_filter=Properties.*)
set_tests_properties(Logs LogProperties PROPERTIES LABELS unit TIMEOUT 400)
