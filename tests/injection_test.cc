// Faults in the harness's own parts, on a launcher under which nothing may be blocked.
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/syscall.h>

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
       sys::split(sys::read_file(fmt::format("/proc/{0}/task/{0}/children", root)).value_or(""))) {
    add_tree(std::stoi(child), pids);
  }
}

void expect_none_blocked(const Strings& open, const model::Report& report,
                         const std::string& fault) {
  const Run result{.report = report};
  for (const std::string& id : open)
    EXPECT_NE(result.verdict(id), "blocked") << id << " after " << fault;
}

// ESCAPEMENT_KILLS asks for more rounds.
TEST(Injection, KillingAnyProcessGivesNoFalseBlockedTornReportOrLeftover) {
  const Strings open = run({"--", "env", "SHARE={readonly}"}).ids_with(Verdict::open);
  const char* asked = std::getenv("ESCAPEMENT_KILLS");
  for (int seed = 0; seed < (asked == nullptr ? 25 : std::stoi(asked)); ++seed) {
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
      if (!init && alive.size() > 2) init = sys::Fd(::syscall(SYS_pidfd_open, alive[1], 0));
      if (seen.size() < when) continue;
      const pid_t pid = alive[random() % alive.size()];
      victim = fmt::format(
          "seed {}, killing {}", seed,
          sys::printable(sys::read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("")));
      ::kill(pid, SIGKILL);
    }
    const sys::Ending ending = harness.wait();
    pollfd gone{init.get(), POLLIN, 0};
    EXPECT_TRUE(!init || ::poll(&gone, 1, 60'000) == 1) << victim;
    if (ending.signalled && !sys::exists(folder.path() / "report.json")) continue;
    const auto report = report::load_report(folder.path() / "report.json");
    ASSERT_TRUE(report) << victim;
    EXPECT_FALSE(ending.success()) << victim;
    expect_none_blocked(open, *report, victim);
  }
}

TEST(Injection, AHarnessShortOfDescriptorsOrProcessesBlocksNothing) {
  const Strings open = run({"--", "env"}).ids_with(Verdict::open);
  Strings limits;
  for (int most = 8; most < 110; most += 7) limits.push_back(fmt::format("--nofile={}", most));
  for (int most = 1; most < 30; most += 4) limits.push_back(fmt::format("--nproc={}", most));
  for (const std::string& limit : limits) {
    const tests::Run result = parse(finish(command(
        {"prlimit", limit, program(), "run", "--format", "json", "--timeout", "5", "--", "env"})));
    EXPECT_THAT(result.status, testing::AnyOf(1, 3)) << limit;
    expect_none_blocked(open, result.report, limit);
  }
}

// The full disk is a small tmpfs in an outer lab.
TEST(Injection, AFullDiskKeepsTheOldReportWhole) {
  const std::string script = R"(mount -t tmpfs -o size=8k full /mnt && echo old >/mnt/report.json &&
      /lab/escapement run --out /mnt -- env >/dev/null; echo $?; ls -A /mnt; cat /mnt/report.json)";
  const Finished result = escapement({"exec", "--root", "--", "sh", "-c", script});
  EXPECT_EQ(result.out, "2\nreport.json\nold\n");
  EXPECT_THAT(result.err, testing::HasSubstr("No space left on device"));
}

}  // namespace
}  // namespace esc::tests
