static int* volatile nowhere = nullptr;

extern "C" [[gnu::visibility("default")]] void crash_in_library() {
  *nowhere = 1;
}
