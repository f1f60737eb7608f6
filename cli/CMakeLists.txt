add_library(cli STATIC
  commands/annotate.cpp
  commands/annotate/progress.cpp
  commands/bundle.cpp
  commands/bundle/event_store.cpp
  commands/bundle/redactor.cpp
  commands/bundle/vendor_texts.cpp
  commands/commands.cpp
  commands/doctor.cpp
  commands/doctor/gate.cpp
  commands/doctor/health_program.cpp
  commands/doctor/login_node.cpp
  commands/doctor/plugin.cpp
  commands/doctor/remote_command.cpp
  commands/doctor/this_node.cpp
  commands/explain.cpp
  commands/explain/crash_site.cpp
  commands/explain/module_layout.cpp
  commands/explain/pasted_log.cpp
  commands/export.cpp
  commands/fleet.cpp
  commands/fleet/cables.cpp
  commands/fleet/drains.cpp
  commands/fleet/screen.cpp
  commands/fleet/siblings.cpp
  commands/fleet/survey.cpp
  commands/list.cpp
  commands/list/job_table.cpp
  commands/node.cpp
  commands/serve.cpp
  commands/serve/admission.cpp
  commands/serve/answer_query.cpp
  commands/serve/ask_server.cpp
  commands/show.cpp
  commands/stacks.cpp
  commands/top.cpp
  commands/top/ended_jobs.cpp
  commands/top/outcome_reader.cpp
  commands/top/suspects.cpp
  commands/top/totals.cpp
  files/bundle_file.cpp
  files/event_input.cpp
  files/input_file.cpp
  files/spill_file.cpp
  files/text_stream.cpp
  files/unpack.cpp
  findings/cable_findings.cpp
  findings/commands.cpp
  findings/gaps.cpp
  findings/job_end.cpp
  findings/lost_nodes.cpp
  findings/process_findings.cpp
  findings/run.cpp
  findings/stacks.cpp
  findings/statuses.cpp
  findings/surrounding_findings.cpp
  findings/use.cpp
  output/array_summary.cpp
  output/crash_text.cpp
  output/fabric_text.cpp
  output/json_stream.cpp
  output/particulars_text.cpp
  output/stack_json.cpp
  output/stack_text.cpp
  output/stack_tree_html.cpp
  output/summary_html.cpp
  output/summary_json.cpp
  output/summary_text.cpp
  output/table.cpp
  output/timeline_html.cpp
  record/boot_clock.cpp
  record/collector.cpp
  record/crash_reports.cpp
  record/crashes.cpp
  record/job_name.cpp
  record/old_records.cpp
  record/steps.cpp
  remote/ask_nodes.cpp
  remote/ask_recorder.cpp
  remote/collect.cpp
  remote/node_answers.cpp
  remote/remote_command.cpp
  slurm/job_inquiry.cpp
  slurm/job_records.cpp
  slurm/job_state.cpp
  slurm/node_table.cpp
  slurm/related_jobs.cpp
  slurm/running_steps.cpp
  slurm/slurm_table.cpp
  slurm/slurm_time.cpp
  sources/archive_reader.cpp
  sources/array_tasks.cpp
  sources/job_filter.cpp
  sources/job_search.cpp
  sources/job_source.cpp
  sources/output_files.cpp
  sources/sbatch_options.cpp
  sources/shown_job.cpp
  sources/spool_search.cpp
  sources/unrecorded_jobs.cpp
  sources/user_names.cpp
  summary/common_cause.cpp
  summary/components.cpp
  summary/cuts.cpp
  summary/free_text.cpp
  summary/name_frames.cpp
  summary/output_ends.cpp
  summary/owner_view.cpp
  summary/pending.cpp
  summary/pending_reason.cpp
  summary/reused_ids.cpp
  summary/slurms_answer.cpp
  summary/stack_summary.cpp
  summary/summary.cpp
  summary/verdict_wording.cpp
  summary/without_record.cpp
  verdict/blame.cpp
  verdict/completed.cpp
  verdict/failure_order.cpp
  verdict/lossy_links.cpp
  verdict/output_evidence.cpp
  verdict/outside_causes.cpp
  verdict/place.cpp
  verdict/questions.cpp
  verdict/rules.cpp
  verdict/tolerated.cpp
  verdict/verdict.cpp)
# RE2's compiler flags are left out, because they would not match the precompiled header.
target_include_directories(cli SYSTEM PRIVATE ${re2_INCLUDE_DIRS})
target_link_libraries(cli PUBLIC common_logs common_symbols
                      PRIVATE PkgConfig::icu PkgConfig::libarchive PkgConfig::libelf ${re2_LINK_LIBRARIES})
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
