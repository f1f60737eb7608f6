// read_tree DIR: reads every file below DIR, with nothing but the C library.
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

static int read_one(const char* path, const struct stat* /*status*/, int type, FTW* /*place*/) {
  if (type != FTW_F) return 0;
  char content[4096];
  const int fd = open(path, O_RDONLY);
  return fd < 0 || read(fd, content, sizeof content) < 0 || close(fd) != 0;
}

int main(int argc, char** argv) {
  return argc == 2 ? nftw(argv[1], read_one, 16, FTW_PHYS) : 2;
}
