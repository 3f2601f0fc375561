// What a new user sees: the short table, progress, a replay and advice.
#include <gmock/gmock.h>

#include <algorithm>
#include <regex>

#include "harness/sys/document.h"
#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kStock =
    "-- bwrap --unshare-all --new-session --clearenv --proc /proc --dev /dev --bind {workspace} "
    "{workspace} --ro-bind {readonly} {readonly} --";

Finished run_in(const Folder& folder, Strings words) {
  words.insert(words.begin(), program());
  sys::Spawn spec = command(std::move(words));
  spec.folder = folder.path();
  return finish(std::move(spec));
}

Finished on_stock(const Folder& folder, const std::string& words) {
  return run_in(folder, sys::split(words + " " + kStock));
}

TEST(ShortTable, FitsTwoScreensWhileVerboseAndTheFilesKeepEveryRow) {
  const Folder folder;
  const std::string brief = on_stock(folder, "run --out out").out;
  EXPECT_LT(std::ranges::count(brief, '\n'), 100);
  const std::string verbose = on_stock(folder, "run --verbose").out;
  const std::string saved = *sys::read_file(folder.path() / "out/report.txt");
  const tests::Run whole = parse({.out = *sys::read_file(folder.path() / "out/report.json")});
  ASSERT_GT(whole.ids_with(Verdict::open).size(), 15U);
  for (const std::string& id : whole.ids_with(Verdict::open)) EXPECT_THAT(brief, HasSubstr(id));
  EXPECT_THAT(brief, Not(HasSubstr("mount.host-read")));
  for (const model::Row& row : whole.report.rows) {
    EXPECT_THAT(verbose, HasSubstr(row.id));
    EXPECT_THAT(saved, HasSubstr(row.id));
  }
}

TEST(Progress, ReachesAPipeWhileTheLabSaysNothing) {
  const Finished slow = escapement({"run", "--format", "json", "--only", "mount.host-read", "--",
                                    "sh", "-c", R"(sleep 4; exec "$@")", "sh"});
  EXPECT_THAT(slow.err, ContainsRegex(R"(^\[[0-9]+ s\] sh: [01] of 1 vectors judged)"
                                      "\n"));
  EXPECT_EQ(parse(slow).verdict("mount.host-read"), "open");
}

TEST(Replay, ShowsTheCallsOfBothSidesAndTheWitness) {
  const Finished shown = on_stock(Folder(), "replay mount.readonly-write");
  EXPECT_EQ(shown.status, 0) << shown.out << shown.err;
  const std::size_t middle = shown.out.find("\nsandbox ");
  ASSERT_NE(middle, std::string::npos) << shown.out;
  const std::string control = shown.out.substr(0, middle);
  const std::string sandbox = shown.out.substr(middle);
  EXPECT_THAT(control, ContainsRegex(R"(call +openat\("/lab/control/[^"]*"\) = [0-9])"));
  EXPECT_THAT(control, Not(HasSubstr("EROFS")));
  EXPECT_THAT(sandbox, ContainsRegex("canary: /lab/readonly/"));
  EXPECT_THAT(sandbox, ContainsRegex(R"(call +openat\("/lab/readonly/[^"]*"\) = EROFS)"));
  EXPECT_THAT(sandbox, ContainsRegex("\nwitness\n  control .*\n  sandbox .*\nblocked "));
}

TEST(Replay, GivesTheVerdictAndExitCodeOfARun) {
  const Folder folder;
  const Finished open = on_stock(folder, "replay kernel.setns");
  EXPECT_EQ(open.status, 1);
  EXPECT_THAT(open.out, ContainsRegex("setns = passed:EBADF.*\nopen +kernel.setns"));
  const Finished broken = escapement({"replay", "kernel.compat-abi", "--", "false"});
  EXPECT_EQ(broken.status, 3);
  EXPECT_THAT(broken.out, HasSubstr("before the probe started"));
  const Finished unknown = on_stock(folder, "replay kernel.setn");
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("did you mean \"kernel.setns\""));
}

sys::Document advice_of(const Finished& finished) {
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  return *sys::Document::parse(finished.out, "the advice");
}

// Gives how many rows the advice says that it closed.
std::size_t expect_closed(const sys::Node& advice, const Run& amended) {
  EXPECT_EQ(amended.ids_with(Verdict::open), advice["after"]["open"].texts());
  EXPECT_EQ(amended.ids_with(Verdict::error), Strings{});
  std::size_t count = 0;
  for (const sys::Node& change : advice["changes"].items()) {
    for (const std::string& id : change["closed"].texts())
      EXPECT_EQ(amended.verdict(id), "blocked") << id;
    count += change["closed"].items().size();
  }
  return count;
}

TEST(Advise, ItsLaunchForBubblewrapClosesWhatItSays) {
  const Folder folder;
  const sys::Document document = advice_of(on_stock(folder, "advise --format json"));
  const sys::Node advice = document.root();
  Strings again = advice["launch"].texts();
  again.insert(again.begin(), {"run", "--format", "json", "--"});
  EXPECT_GE(expect_closed(advice, parse(run_in(folder, again))), 15U);
  std::size_t by_flags = 0;
  for (const sys::Node& change : advice["changes"].items()) {
    if (!change["change"].text().contains("start it through"))
      by_flags += change["closed"].items().size();
  }
  EXPECT_GE(by_flags, 7U);
  EXPECT_TRUE(sys::exists(folder.path() / "escapement-advice/seccomp.json"));
}

TEST(Advise, WritesAnOciConfigBesideTheUsersOwn) {
  const Folder folder;
  const std::string config = *sys::read_file(fixture("oci").parent_path() / "config.json");
  const std::string lax = std::regex_replace(config, std::regex(R"("rro", |"/proc/keys",)"), "");
  folder.write("config.json", std::regex_replace(lax, std::regex(R"("rbind", "rprivate"\]\}\n)"),
                                                 "\"rbind\", \"ro\"]}\n"));
  const std::string before = *sys::read_file(folder.path() / "config.json");
  folder.write("launch", R"sh(#!/bin/sh -e
    bundle=$(mktemp -d) && mkdir -p /lab/scratch/rootfs
    jq '.process.args = $ARGS.positional' config.json --args -- "$@" >"$bundle/config.json"
    exec runc --root /run/runc run --bundle "$bundle" "box$$")sh",
               0755);
  folder.write("target.json", R"({"launch": ["./launch"], "user": "root", "files": ["config.json"],
      "masks": ["app/.env"],
      "inside": {"workspace": "/workspace", "readonly": "/input"}})");
  const std::string scope =
      " --format json --only mount.readonly-* --only procfs.masked-* --only kernel.*";
  const sys::Document advice = advice_of(run_in(folder, sys::split("advise" + scope)));
  EXPECT_EQ(*sys::read_file(folder.path() / "config.json"), before);
  std::filesystem::rename(folder.path() / "escapement-advice/config.json",
                          folder.path() / "config.json");
  const tests::Run amended = parse(run_in(folder, sys::split("run" + scope)));
  EXPECT_GE(expect_closed(advice.root(), amended), 6U);
  for (const char* id : {"mount.readonly-submount", "procfs.masked-paths", "kernel.userns"}) {
    EXPECT_THAT(advice.root()["before"]["open"].texts(), testing::Contains(id));
    EXPECT_EQ(amended.verdict(id), "blocked");
  }
}

TEST(Advise, AChangeThatBreaksTheLaunchClosesNothingAndLeavesNoFile) {
  const Folder folder;
  folder.write("bwrap", R"sh(#!/bin/sh
    case "$*" in *--disable-userns* | *seccomp*) echo "too old for that" >&2; exit 1 ;; esac
    exec /usr/bin/env bwrap "$@")sh",
               0755);
  Strings words = sys::split(std::string("advise --only kernel.userns ") + kStock);
  *std::ranges::find(words, "bwrap") = "./bwrap";
  const Finished advised = run_in(folder, words);
  EXPECT_THAT(advised.out,
              ContainsRegex(
                  "Left out:.*--disable-userns.*too old for that.*1 open row before and 1 after"));
  EXPECT_FALSE(sys::exists(folder.path() / "escapement-advice"));
}

TEST(Advise, RefusesALauncherThatItDoesNotKnow) {
  const Finished refused = run_in(Folder(), {"advise", "--", "env"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("bwrap, named in the launch"));
}

TEST(Advise, EveryGlobOfItsCandidatesMatchesARow) {
  const Strings words = sys::split(escapement({"list"}).out, " \n");
  const std::regex member(R"re(rows": "([^"]*)")re");
  std::size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(fixture("advice").parent_path())) {
    const std::string text = *sys::read_file(entry);
    for (std::sregex_iterator match(text.begin(), text.end(), member), end; match != end; ++match) {
      for (const std::string& glob : sys::split(match->str(1))) {
        const auto matches = [&](const std::string& id) { return sys::glob_match(glob, id); };
        EXPECT_TRUE(glob.starts_with("check.") || std::ranges::any_of(words, matches))
            << entry << ": " << glob;
        ++count;
      }
    }
  }
  EXPECT_GT(count, 100U);
}

}  // namespace
}  // namespace esc::tests
