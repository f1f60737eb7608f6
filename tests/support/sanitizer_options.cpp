// Linked into each sanitized program. A daemon's children have no standard error, so reports go to
// files.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "log_path=" SANITIZER_REPORTS;
}

extern "C" [[gnu::visibility("default")]] const char* __ubsan_default_options() {
  return "print_stacktrace=1:log_path=" SANITIZER_REPORTS;
}
