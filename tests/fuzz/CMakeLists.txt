# Always compiled, so that it cannot rot. Linked only where the build has libFuzzer's coverage.
add_library(explain_fuzzer_entry OBJECT explain_fuzzer.cpp)
target_link_libraries(explain_fuzzer_entry PUBLIC common_logs)
target_precompile_headers(explain_fuzzer_entry REUSE_FROM common)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(explain_fuzzer)
  target_link_libraries(explain_fuzzer PRIVATE explain_fuzzer_entry)
  target_link_options(explain_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
