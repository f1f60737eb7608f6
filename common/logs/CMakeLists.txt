# The files are listed in the order in which their rules are tried.
set(embedded_rules "")
foreach(name parts kernel memory adapter fabric lustre gpfs verbs gpu collective services storage
             slurm mpi job shell program quoted)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/rules/${name}.rules)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND embedded_rules "\n{\"built-in ${name}.rules\", R\"rules(${text})rules\"},")
endforeach()
configure_file(catalogue/builtin_rules.cpp.in builtin_rules.cpp @ONLY)

add_library(common_logs STATIC
  ${CMAKE_CURRENT_BINARY_DIR}/builtin_rules.cpp
  alarm.cpp
  call_trace.cpp
  catalogue/build_rule.cpp
  catalogue/catalogue.cpp
  catalogue/key_filter.cpp
  catalogue/pattern.cpp
  catalogue/rule_file.cpp
  catalogue/rule_warnings.cpp
  completion_status.cpp
  decode.cpp
  error_lines.cpp
  event_builder.cpp
  input/blanks.cpp
  input/control_filter.cpp
  input/line_reader.cpp
  input/log_scanner.cpp
  input/prefix.cpp
  input/stamp.cpp
  job_output.cpp
  node/growing_log.cpp
  node/kernel_log.cpp
  node/occupant.cpp
  node/lustre_state.cpp
  node/node_logs.cpp
  report.cpp
  tally.cpp
  traceback.cpp
  wording.cpp)
# RE2's compiler flags are left out, because some of its releases ask for C++11 in them.
target_include_directories(common_logs SYSTEM PRIVATE ${re2_INCLUDE_DIRS})
target_link_libraries(common_logs PUBLIC common PRIVATE ${re2_LINK_LIBRARIES} Threads::Threads)
target_precompile_headers(common_logs REUSE_FROM common)
