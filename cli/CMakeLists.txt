add_library(cli STATIC
  accounting/job_records.cpp
  accounting/progress.cpp
  annotate.cpp
  bundle.cpp
  bundle/bundle_file.cpp
  bundle/event_store.cpp
  bundle/redactor.cpp
  bundle/spill_file.cpp
  bundle/vendor_texts.cpp
  commands.cpp
  doctor.cpp
  doctor/gate.cpp
  doctor/health_program.cpp
  doctor/login_node.cpp
  doctor/plugin.cpp
  doctor/remote_command.cpp
  doctor/this_node.cpp
  explain.cpp
  explain/crash_site.cpp
  explain/module_layout.cpp
  explain/pasted_log.cpp
  export.cpp
  fleet.cpp
  fleet/drains.cpp
  fleet/survey.cpp
  input/archive_reader.cpp
  input/array_tasks.cpp
  input/event_input.cpp
  input/input_file.cpp
  input/job_filter.cpp
  input/job_name.cpp
  input/job_search.cpp
  input/job_source.cpp
  input/name_frames.cpp
  input/node_table.cpp
  input/running_steps.cpp
  input/slurm_time.cpp
  input/slurms_word.cpp
  input/spool_search.cpp
  input/text_stream.cpp
  input/unpack.cpp
  list.cpp
  node.cpp
  output/array_summary.cpp
  output/crash_text.cpp
  output/fabric_text.cpp
  output/fleet_screen.cpp
  output/json_stream.cpp
  output/stack_json.cpp
  output/stack_text.cpp
  output/stack_tree_html.cpp
  output/summary_html.cpp
  output/summary_json.cpp
  output/summary_text.cpp
  output/timeline_html.cpp
  owner/admission.cpp
  owner/answer_query.cpp
  owner/ask_server.cpp
  owner/owner_view.cpp
  remote/ask_nodes.cpp
  remote/ask_recorder.cpp
  remote/collect.cpp
  remote/node_answers.cpp
  remote/remote_command.cpp
  serve.cpp
  show.cpp
  stacks.cpp
  summary/boot_clock.cpp
  summary/collector.cpp
  summary/crash_witnesses.cpp
  summary/crashes.cpp
  summary/cuts.cpp
  summary/free_text.cpp
  summary/gaps.cpp
  summary/job_end.cpp
  summary/lost_nodes.cpp
  summary/pending.cpp
  summary/process_findings.cpp
  summary/reused_ids.cpp
  summary/run.cpp
  summary/slurms_answer.cpp
  summary/stacks.cpp
  summary/steps.cpp
  summary/summary.cpp
  summary/surrounding_findings.cpp
  summary/use.cpp
  suspects/outcome_reader.cpp
  suspects/suspects.cpp
  top.cpp
  verdict/first_failure.cpp
  verdict/job_word.cpp
  verdict/outside_causes.cpp
  verdict/place.cpp
  verdict/rules.cpp
  verdict/tolerated.cpp
  verdict/verdict.cpp
  verdict/whereabouts.cpp
  verdict/wording.cpp)
# Without the compiler flags of these two, which would not match the precompiled header.
target_include_directories(cli SYSTEM PRIVATE ${gmime_INCLUDE_DIRS} ${re2_INCLUDE_DIRS})
target_link_libraries(cli PUBLIC common_logs common_symbols
                      PRIVATE PkgConfig::icu PkgConfig::libarchive PkgConfig::libelf
                      ${gmime_LINK_LIBRARIES} ${re2_LINK_LIBRARIES})
if(STEPMORTEM_SIMDJSON)
  find_package(simdjson REQUIRED)
  target_link_libraries(cli PRIVATE simdjson::simdjson)
  target_compile_definitions(cli PRIVATE HAVE_SIMDJSON)
endif()
target_precompile_headers(cli REUSE_FROM common)

add_executable(stepmortem main.cpp)
target_link_libraries(stepmortem PRIVATE cli)
# With glibc's, allocating takes a third of "show" on a job whose nodes have many ports.
if(STEPMORTEM_TCMALLOC)
  pkg_check_modules(tcmalloc REQUIRED IMPORTED_TARGET libtcmalloc_minimal)
  target_link_libraries(stepmortem PRIVATE PkgConfig::tcmalloc)
endif()
target_precompile_headers(stepmortem REUSE_FROM common)
stepmortem_install(stepmortem bin)
