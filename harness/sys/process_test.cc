#include "harness/sys/process.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include "harness/sys/lines.h"
#include "harness/sys/shortage.h"

namespace esc::sys {
namespace {

TEST(Spawn, PassesOnlyTheNamedDescriptors) {
  const Fd leaky(::open("/dev/null", O_RDONLY));
  const Fd wanted(::open("/dev/null", O_RDONLY));
  const auto listed =
      run_tool({.argv = {"/bin/sh", "-c", "ls /proc/$$/fd; true"}, .fds = {{7, wanted.get()}}});
  ASSERT_TRUE(listed);
  EXPECT_EQ(*listed, "0\n1\n2\n7\n");
}

TEST(Spawn, ReportsAMissingProgram) {
  EXPECT_EQ(spawn({.argv = {"/no/such"}}).error().message,
            "cannot start /no/such: No such file or directory");
}

TEST(Shortage, IsCountedWhereAMissingFileIsNot) {
  const auto counted = [] {
    (void)read_file("/no/such");
    if (shortages_so_far() != 0) return 1;
    const rlimit none{};
    ::setrlimit(RLIMIT_NOFILE, &none);
    (void)read_file("/dev/null");
    return shortages_so_far() == 1 ? 0 : 2;
  };
  EXPECT_EQ(fork_child(counted)->wait().text(), "exited with status 0");
}

TEST(LineSplitter, KeepsTheEndOfAnEndlessLine) {
  Strings lines;
  LineSplitter splitter(4, [&](std::string_view line) { lines.emplace_back(line); });
  splitter.feed("a\nb");
  splitter.feed("c\n0123456789");
  splitter.finish();
  EXPECT_EQ(lines, (Strings{"a", "bc", "6789"}));
}

}  // namespace
}  // namespace esc::sys
