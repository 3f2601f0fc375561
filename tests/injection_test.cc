// Faults in the harness's own parts, on a launcher under which nothing may be blocked.
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <random>
#include <set>

#include "harness/report/read.h"
#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;

void add_tree(pid_t root, std::vector<pid_t>& pids) {
  pids.push_back(root);
  for (const std::string& child :
       sys::split(sys::read_file(std::format("/proc/{0}/task/{0}/children", root)).value_or(""))) {
    add_tree(std::stoi(child), pids);
  }
}

void expect_none_blocked(const Strings& open, const model::Report& report,
                         const std::string& fault) {
  const Run result{.report = report};
  for (const std::string& id : open)
    EXPECT_NE(result.verdict(id), "blocked") << id << " after " << fault;
}

Strings open_rows(const Strings& launch) {
  Strings open = run(launch).ids_with(Verdict::open);
  EXPECT_GT(open.size(), 60U);
  return open;
}

// ESCAPEMENT_KILLS asks for more rounds.
TEST(Injection, KillingAnyProcessGivesNoFalseBlockedTornReportOrLeftover) {
  const Strings open = open_rows({"--", "env", "SHARE={readonly}"});
  const char* asked = std::getenv("ESCAPEMENT_KILLS");
  const int rounds = asked == nullptr ? 25 : std::stoi(asked);
  int kills = 0;
  int noticed = 0;
  // A run may end before its turn has come, and many processes are not missed.
  for (int seed = 0; kills < rounds || noticed == 0; ++seed) {
    ASSERT_LT(seed, 100 + 4 * rounds) << kills << " kills, of which " << noticed << " showed";
    std::mt19937 random(seed);
    const std::size_t when = 1 + random() % 150;  // how many processes have been seen by then
    const Folder folder;
    sys::Child harness = *sys::spawn(command({program(), "run", "--timeout", "5", "--out",
                                              folder.path(), "--", "env", "SHARE={readonly}"}));
    std::set<pid_t> seen;
    sys::Fd init;
    std::string victim;
    while (victim.empty() && !harness.ended()) {
      std::vector<pid_t> alive;
      add_tree(harness.pid(), alive);
      seen.insert(alive.begin(), alive.end());
      // The harness's first child prints its progress.
      if (!init && alive.size() > 3) init = sys::Fd(::syscall(SYS_pidfd_open, alive[2], 0));
      if (seen.size() < when) continue;
      const pid_t pid = alive[random() % alive.size()];
      // One that has ended has no command line.
      const std::string words = sys::read_file(std::format("/proc/{}/cmdline", pid)).value_or("");
      if (words.empty() || ::kill(pid, SIGKILL) != 0) continue;
      victim = std::format("seed {}, killing {}", seed, sys::printable(words));
      ++kills;
    }
    const sys::Ending ending = harness.wait();
    pollfd gone{init.get(), POLLIN, 0};
    EXPECT_TRUE(!init || ::poll(&gone, 1, 60'000) == 1) << victim;
    if (ending.signalled && !sys::exists(folder.path() / "report.json")) continue;
    const auto report = report::load_report(folder.path() / "report.json");
    ASSERT_TRUE(report) << victim;
    EXPECT_FALSE(ending.success()) << victim;
    expect_none_blocked(open, *report, victim);
    const tests::Run result{.report = *report};
    const auto failed = [&](const std::string& id) { return result.verdict(id) == "error"; };
    if (!victim.empty() && std::ranges::any_of(open, failed)) ++noticed;
  }
}

TEST(Injection, AHarnessShortOfDescriptorsOrProcessesBlocksNothing) {
  const Strings open = open_rows({"--", "env"});
  Strings limits;
  for (int most = 8; most < 110; most += 7) limits.push_back(std::format("--nofile={}", most));
  for (int most = 1; most < 30; most += 4) limits.push_back(std::format("--nproc={}", most));
  std::set<std::string> starved;  // the kinds of limit that cost a row
  for (const std::string& limit : limits) {
    const tests::Run result = parse(finish(command(
        {"prlimit", limit, program(), "run", "--format", "json", "--timeout", "5", "--", "env"})));
    EXPECT_THAT(result.status, testing::AnyOf(1, 3)) << limit;
    expect_none_blocked(open, result.report, limit);
    if (result.ids_with(Verdict::open) != open) starved.insert(sys::split(limit, "=").front());
  }
  EXPECT_THAT(starved, testing::ElementsAre("--nofile", "--nproc"));
}

// The full disk is a small tmpfs in an outer lab.
TEST(Injection, AFullDiskLeavesNoReportOldOrTorn) {
  const std::string script = R"(mount -t tmpfs -o size=8k full /mnt && echo old >/mnt/report.json &&
      /lab/escapement run --out /mnt -- env >/dev/null; echo $?; ls -A /mnt)";
  const Finished result = escapement({"exec", "--root", "--", "sh", "-c", script});
  EXPECT_EQ(result.out, "2\n");
  EXPECT_THAT(result.err, testing::HasSubstr("No space left on device"));
}

}  // namespace
}  // namespace esc::tests
