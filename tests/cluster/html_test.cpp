// The page as a real browser shows it. The screenshots are left in the build directory.
#include <csignal>

#include "tests/support/made_up_job.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

namespace stepmortem::test {
namespace {

class Html : public testing::Test, protected MadeUpJob {
 protected:
  std::string document_in_browser(const std::string& screenshot) {
    must(shell(format("TZ=UTC stepmortem show --html - < {} > {}", files.write("in", text()),
                      files.path("page.html"))));
    return must(
        shell(format("HOME={0} chromium --headless --disable-gpu --disable-quic --no-first-run "
                     "--disable-background-networking "
                     "--disable-component-update --disable-sync --host-resolver-rules='MAP * "
                     "~NOTFOUND' --hide-scrollbars {1} --user-data-dir={0}/profile "
                     "--window-size=1000,1120 --screenshot={2} --dump-dom file://{0}/page.html",
                     files.path(), geteuid() == 0 ? "--no-sandbox" : "", built(screenshot))));
  }
  static long count(std::string_view text, std::string_view part) {
    long found = 0;
    for (auto at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++found;
    return found;
  }

  Scratch files;
};

TEST_F(Html, AThousandNodesTakeOneLaneForEachStory) {
  const Texts waiting = {"ucp_worker_progress", "ompi_request_wait", "MPI_Waitall",
                         "exchange_halo",       "advance",           "main"};
  for (int node = 1; node <= 1000; ++node) {
    if (node == 900) continue;
    start(node, 1000);
    snapshot(node, 0, "start");
    const bool is_neighbour = node >= 410 && node <= 425 && node != 417;
    if (node == 417) add(node, 2510, "port.event", {{"object", "mlx5_0:1"}, {"change", "down"}});
    if (node == 417) crash(node, 2700, SIGABRT, {"abort", "write_checkpoint", "advance", "main"});
    if (is_neighbour) crash(node, 2580, SIGABRT, waiting);
    if (!is_neighbour && node != 417) exit(node, 2760, SIGKILL);
    snapshot(node, 2761, "end", node != 417, is_neighbour ? 48 : 0);
  }
  const auto page = document_in_browser("page-1000-nodes.png");
  EXPECT_THAT(page, HasSubstr("Blame: node"));
  EXPECT_EQ(count(page, R"(<g class="lane">)"), 4);
  EXPECT_EQ(count(page, "<li>advance "), 1);
  EXPECT_THAT(
      page,
      HasSubstr("<td>rnr_nak_retry_err</td><td>mlx5_0:1</td><td>48</td><td>cn[410-416,418-425]"));
  EXPECT_LT(page.size(), 20000U);
}

TEST_F(Html, NeedsNoOtherFileAndShowsMarkupAsText) {
  const std::string name = "<img src=x onerror=alert(1)>\x1b[2J</svg><script>";
  for (const int node : {1, 2}) start(node, 2, name);
  crash(2, 0.4, SIGSEGV, {"std::vector<Cell>::at", name, "main"}, name);
  exit(1, 0.5, SIGKILL);
  const auto page = document_in_browser("page-2-nodes.png");
  EXPECT_THAT(page, HasSubstr("&lt;img src=x onerror=alert(1)&gt;\\x1b[2J&lt;/svg&gt;"));
  for (const char* foreign : {"<img", "<script", "<link", "href=", "url(", "\x1b"})
    EXPECT_EQ(count(page, foreign), 0) << foreign;
  EXPECT_EQ(count(page, R"(<g class="lane">)"), 2);
}

}  // namespace
}  // namespace stepmortem::test
