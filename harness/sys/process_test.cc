#include "harness/sys/process.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>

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

TEST(Spawn, PassesEveryNumberThatItsOwnPipesCouldHave) {
  const Fd wanted(::open("/dev/null", O_RDONLY));
  Spawn spec{.argv = {"/bin/sh", "-c", "ls -v /proc/$$/fd; true"}};
  std::string expected = "0\n1\n2\n";
  for (int number = 3; number < 40; ++number) {
    spec.fds[number] = wanted.get();
    expected += std::format("{}\n", number);
  }
  EXPECT_EQ(run_tool(spec).value_or(""), expected);
  spec.argv = {"/no/such"};
  EXPECT_FALSE(spawn(spec));
}

TEST(Spawn, PassesArgumentsAndEnvironmentAsTheyAre) {
  EXPECT_EQ(run_tool({.argv = {"printf", "[%s]", "", "\"a b\"", "c d"}, .env = {"PATH=/usr/bin"}})
                .value_or(""),
            R"([]["a b"][c d])");
  EXPECT_EQ(run_tool({.argv = {"env"}, .env = {"B=1", "A="}}).value_or(""), "B=1\nA=\n");
}

TEST(Spawn, LooksOnlyOnTheChildsPath) {
  EXPECT_EQ(
      spawn({.argv = {"true"}, .env = {"PATH=/no/such"}, .folder = "/usr/bin"}).error().message,
      "cannot start true: No such file or directory");
  EXPECT_EQ(spawn({.argv = {"passwd"}, .env = {"PATH=/etc"}}).error().message,
            "cannot start passwd: Permission denied");
}

TEST(Spawn, RunsAScriptWithNoInterpreterLine) {
  const Fd script = *memory_file("echo ran");
  EXPECT_EQ(run_tool({.argv = {"/proc/self/fd/7"}, .fds = {{7, script.get()}}}).value_or(""),
            "ran\n");
}

TEST(Spawn, ReportsWhatFailedBeforeTheProgram) {
  EXPECT_EQ(spawn({.argv = {"true"}, .folder = "/no/such"}).error().message,
            "cannot enter /no/such: No such file or directory");
  EXPECT_EQ(spawn({.argv = {"true"}, .prepare = [] { return fail("unready"); }}).error().message,
            "unready");
}

TEST(ForkChild, LeavesNoChildThatItHasNoDescriptorFor) {
  const auto tried = [] {
    const rlimit none{};
    ::setrlimit(RLIMIT_NOFILE, &none);
    if (fork_child(::pause)) return 1;
    return ::waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD ? 0 : 2;
  };
  EXPECT_EQ(fork_child(tried)->wait().text(), "exited with status 0");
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
