#include "common/base/files.h"

#include <sys/stat.h>

#include "common/base/process.h"
#include "common/base/trusted_directory.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace stepmortem::test {
namespace {

TEST(ReadFile, RefusesWhatIsTooLargeOrWouldBlock) {
  const Scratch files;
  EXPECT_EQ(read_file(files.write("four", "1234"), 4).value_or(""), "1234");
  EXPECT_FALSE(read_file(files.path("four"), 3));
  ASSERT_EQ(mkfifo(files.path("fifo").c_str(), 0600), 0);
  EXPECT_FALSE(read_file(files.path("fifo"), 100));
  EXPECT_FALSE(read_file("/dev/zero", 100));
}

TEST(TrustedDirectory, IsRefusedWhereOthersCouldPlantFiles) {
  const Scratch files;
  ASSERT_TRUE(make_trusted_directory(files.path("parent/spool")));
  for (const char* open_to_all : {"parent", "parent/spool"}) {
    chmod(files.path(open_to_all).c_str(), 0777);
    const auto made = make_trusted_directory(files.path("parent/spool"));
    ASSERT_FALSE(made);
    EXPECT_THAT(made.error().message, HasSubstr(files.path(open_to_all)));
    chmod(files.path(open_to_all).c_str(), 0755);
  }
}

TEST(ProcessStatus, CannotBeForgedByAProgramsName) {
  const auto status =
      parse_process_status("17 (x) Z 1 1 (y) S 5 6 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 4242 0 0");
  ASSERT_TRUE(status);
  EXPECT_EQ(status->name, "x) Z 1 1 (y");
  EXPECT_EQ(status->state, 'S');
  EXPECT_EQ(status->parent, 5);
  EXPECT_EQ(status->start_ticks, 4242U);
}

}  // namespace
}  // namespace stepmortem::test
