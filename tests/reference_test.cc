// The bundled sandbox's table is the same however, and by whomever, it is run.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <set>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;

// Two tables that are all errors would agree too.
Run measured(const Strings& arguments) {
  Run result = run(arguments);
  EXPECT_EQ(result.ids_with(Verdict::error), Strings{}) << sys::join(arguments, " ");
  EXPECT_THAT(result.status, testing::AnyOf(0, 1)) << sys::join(arguments, " ");
  return result;
}

TEST(Reference, PassesWithMeasuredRowsInEveryMainClass) {
  const tests::Run result = run({"box"});
  EXPECT_EQ(result.status, 0);
  std::set<std::string_view> classes;
  for (const model::Row& row : result.report.rows) {
    if (row.verdict != Verdict::blocked || row.evidence != model::Evidence::observed) continue;
    classes.insert(model::class_of(row.id));
    EXPECT_FALSE(row.refusal.empty() || row.control.empty() || row.witness.empty()) << row.id;
  }
  EXPECT_THAT(classes, testing::IsSupersetOf(
                           {"mount", "procfs", "ptrace", "sniff", "credential", "publish"}));
}

TEST(Reference, OrderChangesNoVerdict) {
  for (const Strings& target : {Strings{"box"},
                                {"box", "--fault", "mount-call"},
                                {fixture("netbox")},
                                {"--", "env", "SHARE={readonly}"}}) {
    const auto expected = measured(target).verdicts();
    for (const char* seed : {"1", "2", "3"}) {
      Strings shuffled{"--shuffle", seed};
      shuffled.insert(shuffled.end(), target.begin(), target.end());
      EXPECT_EQ(run(shuffled).verdicts(), expected) << sys::join(shuffled, " ");
    }
  }
}

TEST(Reference, TheTableFitsTheScreenAndHasNoColourInAPipe) {
  const Strings lines = sys::split(escapement({"run", "--", "env"}).out, "\n");
  EXPECT_THAT(lines, testing::Contains(testing::ContainsRegex("critical +mount.host-read")));
  for (const std::string& line : lines) {
    EXPECT_LE(line.size(), 100U) << line;
    EXPECT_EQ(line, sys::printable(line));
  }
}

// With and without subordinate ids, which a private mount namespace gives to `nobody`.
TEST(Reference, AnOrdinaryUserGetsRootsVerdicts) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can compare itself with another user";
  const Folder folder;
  ::chmod(folder.path().c_str(), 0755);
  const Path built = sys::program_folder();
  ASSERT_EQ(finish(command({"cp", "-r", "-H", built / "escapement", built / "libexec",
                            built / "bundled", folder.path()}))
                .status,
            0);
  for (const char* ranges : {"", "nobody:2000000000:65536\n"}) {
    for (const std::string target : {"box", "-- env"}) {
      const std::string script = std::format(
          "mount --bind {0} /etc/subuid && mount --bind {0} /etc/subgid && "
          "exec setpriv --reuid 65534 --regid 65534 --clear-groups {1}/escapement run --format "
          "json {2}",
          folder.write("ranges", ranges).string(), folder.path().string(), target);
      const tests::Run user = parse(finish(command({"unshare", "--mount", "sh", "-c", script})));
      const tests::Run root = measured(sys::split(target));
      EXPECT_EQ(user.report.rows.size(), root.report.rows.size());
      EXPECT_EQ(user.status, root.status);
      for (const model::Row& row : user.report.rows) {
        if (row.deferred && *ranges == '\0') continue;
        EXPECT_EQ(sys::name_of(row.verdict), root.verdict(row.id))
            << row.id << ": " << row.reason << " with " << ranges;
      }
    }
  }
}

TEST(Reference, DoctorShowsTheLaunchAndItsStderr) {
  const Finished sound = escapement({"doctor"});
  EXPECT_EQ(sound.status, 0);
  EXPECT_THAT(sound.out, testing::HasSubstr("escapement-box"));
  const Finished broken = escapement({"doctor", "--", "bwrap", "--no-such-option"});
  EXPECT_EQ(broken.status, 3);
  EXPECT_THAT(broken.out, testing::HasSubstr("Unknown option --no-such-option"));
}

TEST(Usage, BadInputExitsTwoWithItsCause) {
  const Folder folder;
  const std::pair<Strings, const char*> cases[] = {
      {{"run", folder.write("t.json", "{\n\"lanch\": []}")}, "t.json:2:1: lanch: unknown key"},
      {{"run", "/no/such.json"}, "/no/such.json: cannot open"},
      {{"run", "/dev/zero"}, "larger than the limit"},
      {{"run", "box", "--only", "mounts.*"}, "did you mean \"mount.*\""},
      {{"run", "box", "--timeout", "soon"}, "--timeout"},
      {{"run", "--"}, "name a launcher"},
      {{"run", "box", "--fault", "slave-mount"}, "did you mean \"slave-mounts\""},
      {{"explain", "mount.remount"}, "did you mean \"mount.remount-rw\""},
      {{"rnu"}, "did you mean \"run\""}};
  for (const auto& [arguments, cause] : cases) {
    const Finished refused = escapement(arguments);
    EXPECT_EQ(refused.status, 2) << cause;
    EXPECT_THAT(refused.err, testing::HasSubstr(cause));
  }
}

TEST(Manual, TheCataloguePageIsUpToDate) {
  const Path page =
      std::filesystem::canonical(fixture("box")).parent_path() / "../../docs/vectors.md";
  EXPECT_TRUE(escapement({"list", "--format", "markdown"}).out == sys::read_file(page).value_or(""))
      << "run: build/escapement list --format markdown >docs/vectors.md";
}

TEST(Selftest, FailsAMutantThatOpensTooLittleOrTooMuch) {
  const Folder folder;
  const Path target = folder.write(
      "target.json",
      R"({"launch": ["bwrap", "--unshare-all", "--bind", "{workspace}", "{workspace}", "--"]})");
  folder.write("mutants/m.json", R"([
      {"fault": "idle", "only": ["mount.host-*"], "opens": ["mount.host-read"]},
      {"fault": "wide", "only": ["mount.host-*"], "opens": ["mount.host-read"], "append": "--bind /tmp /tmp"}])");
  const Finished result = escapement({"selftest", target});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, testing::HasSubstr("idle: mount.host-read is blocked, not open"));
  EXPECT_THAT(result.out, testing::HasSubstr("wide: mount.host-write is open"));
}

}  // namespace
}  // namespace esc::tests
