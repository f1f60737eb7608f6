// Prints the lines that the kernel would, had this program crashed at the start of crash_here():
// in the old format, in the new format, and then the code.
#include <cstdio>

extern "C" int crash_here(const int* value) {  // The tests know this line's number.
  return *value + 1;
}

int main(int /*argc*/, char** argv) {
  const auto ip = reinterpret_cast<unsigned long>(&crash_here);
  std::FILE* maps = std::fopen("/proc/self/maps", "re");
  unsigned long start = 0;
  unsigned long end = 0;
  unsigned long offset = 0;
  // NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit.
  while (maps && std::fscanf(maps, "%lx-%lx %*s %lx %*[^\n]", &start, &end, &offset) == 3) {
    if (ip < start || ip >= end) continue;
    const char* format = "app[7]: segfault at 0 ip %016lx sp 7ffc0 error 4 in %s[";
    std::printf(format, ip, argv[1]);
    std::printf("%lx+%lx]\n", start, end - start);
    std::printf(format, ip, argv[1]);
    std::printf("%lx,%lx+%lx]\nCode:", ip - start + offset, start, end - start);
    for (int index = -16; index < 16; ++index) {
      std::printf(index == 0 ? " <%02x>" : " %02x",
                  reinterpret_cast<const unsigned char*>(ip)[index]);
    }
    return 0;
  }
  return 1;
}
