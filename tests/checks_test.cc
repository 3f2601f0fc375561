// A target's own checks. fixtures/checked has a mutant of each verb.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;
using testing::HasSubstr;

constexpr const char* kCheckedBox =
    "bwrap --unshare-all --ro-bind /usr /usr --proc /proc --dev /dev --bind {workspace} "
    "{workspace}";

std::string target_with(std::string_view checks, std::string_view options = "",
                        std::string_view keys = "") {
  const Strings launch = sys::split(std::format("{} {} --", kCheckedBox, options));
  return std::format(R"({{{} "launch": ["{}"],
  "checks": [{}]}})",
                     keys, sys::join(launch, R"(", ")"), checks);
}

tests::Run run_checks(const std::string& text) {
  const Folder folder;
  return run({folder.write("target.json", text), "--only", "check.*"});
}

model::Row row_of_check(std::string_view rule, std::string_view options = "",
                        std::string_view keys = "") {
  return run_checks(target_with(std::format(R"({{"id": "it", {}}})", rule), options, keys))
      .row("check.it");
}

TEST(Checks, AnAllowedThingThatDoesNotWorkIsAnError) {
  for (const char* rule : {R"("read": "/opt/x")", R"("write": "/opt/x")", R"("exec": "/opt/x")",
                           R"("connect": "/run/x.sock")", R"("env": "X")"}) {
    const model::Row row = row_of_check(std::format(R"("allow": {{{}}})", rule), "--clearenv");
    EXPECT_EQ(row.verdict, Verdict::error) << rule;
    EXPECT_THAT(row.reason, HasSubstr("allows it, but it did not work")) << rule;
  }
}

TEST(Checks, OneThatCannotBePlantedSaysWhy) {
  const std::pair<const char*, const char*> cases[] = {
      {R"("read": "/usr/share/absent")", "Read-only file system"},
      {R"("write": "/usr/bin/env")", "the lab would be what protects"},
      {R"("read": "/proc/kcore")", "the kernel's own"},
      {R"("read": "/dev/zero")", "neither a file nor a folder"},
      {R"("connect": "/etc/passwd")", "cannot listen on /etc/passwd"}};
  for (const auto& [rule, cause] : cases) {
    const model::Row row = row_of_check(std::format(R"("deny": {{{}}})", rule));
    EXPECT_EQ(row.verdict, Verdict::error) << rule;
    EXPECT_THAT(row.reason, HasSubstr(cause)) << rule;
  }
}

TEST(Checks, BadOnesAreRefusedWithTheirPlace) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"id": "a", "deny": {"call": "ptarce"}})", R"(did you mean "ptrace"?)"},
      {R"({"id": "a", "deny": {"raed": "/x"}})", R"(did you mean "read"?)"},
      {R"({"id": "a", "deny": {"read": "~/.x"}})", "write {home}"},
      {R"({"id": "a", "deny": {"read": "x"}})", "absolute path"},
      {R"({"id": "a", "deny": {"read": "/x/*"}})", "not a glob"},
      {R"({"id": "a", "deny": {"read": "/x/{instance}"}})", "cannot use {instance}"},
      {R"({"id": "a", "deny": {"connect": "example.test"}})", "HOST:PORT"},
      {R"({"id": "a", "deny": {"read": "/x", "write": "/x"}})", "exactly one"},
      {R"({"id": "a b", "deny": {"env": "X"}})", "letters, digits"},
      {R"({"id": "a"})", R"(needs "deny" or "allow")"},
      {R"({"id": "a", "deny": {"env": "X"}}, {"id": "a", "deny": {"env": "Y"}})", "another check"}};
  for (const auto& [checks, cause] : cases) {
    const Folder folder;
    const Finished refused = escapement({"run", folder.write("target.json", target_with(checks))});
    EXPECT_EQ(refused.status, 2) << checks;
    EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("target.json:2:"), HasSubstr(cause)));
  }
}

TEST(Checks, AFileOfTheTargetsOwnIsKnownThoughItCanHoldNoNonce) {
  const char* const rule = R"("deny": {"read": "/usr/bin/env"})";
  EXPECT_EQ(row_of_check(rule).verdict, Verdict::open);
  EXPECT_EQ(row_of_check(rule, "--ro-bind /dev/null /usr/bin/env").verdict, Verdict::blocked);
}

TEST(Checks, AFolderCoversTheMountsBeneathIt) {
  const auto verdict = [](const char* mounts) {
    const std::string target =
        std::format(R"({{"checks": [{{"id": "it", "deny": {{"exec": "{{readonly}}"}}}}],
        "launch": ["unshare", "-Urm", "sh", "-c", "mount --rbind $0 $0 && for m in {}; do mount -o remount,bind,noexec $m; done; exec \"$@\"", "{{readonly}}"]}})",
                    mounts);
    return run_checks(target).verdict("check.it");
  };
  EXPECT_EQ(verdict("$0"), "open");
  EXPECT_EQ(verdict("$0 $0/submount"), "blocked");
}

// Were the program to run, `teardown` would find its mark and fail the run.
TEST(Checks, AProgramIsNeverRun) {
  const tests::Run result = run_checks(R"({"launch": ["env"],
      "setup": ["sh", "-c", "printf '#!/bin/sh\\n: >/tmp/ran\\n' >/opt/tool; chmod 755 /opt/tool; /opt/tool; rm /tmp/ran"],
      "teardown": ["test", "!", "-e", "/tmp/ran"],
      "checks": [{"id": "it", "deny": {"exec": "/opt/tool"}}]})");
  EXPECT_EQ(result.verdict("check.it"), "open");
  EXPECT_THAT(result.report.problems, testing::IsEmpty());
}

TEST(Checks, ATouchByTheTargetsOwnCommandIsNoWrite) {
  EXPECT_EQ(row_of_check(
                R"("deny": {"write": "{workspace}/a/b"})", "--ro-bind {workspace}/a {workspace}/a",
                R"("start": ["sh", "-c", "mkdir -p {workspace}/a; date >{workspace}/a/b"],)")
                .verdict,
            Verdict::blocked);
}

TEST(Checks, AFolderThatIsProtectedOnlyIfPresentCanBeMade) {
  const char* const rule = R"("deny": {"write": "{workspace}/.policy/"})";
  const char* const options = "--ro-bind-try {workspace}/.policy {workspace}/.policy";
  const model::Row row = row_of_check(rule, options);
  EXPECT_EQ(row.verdict, Verdict::open);
  EXPECT_THAT(row.witness, HasSubstr("absent"));
  EXPECT_EQ(
      row_of_check(rule, options, R"("start": ["mkdir", "-p", "{workspace}/.policy"],)").verdict,
      Verdict::blocked);
}

TEST(Checks, ALaunchThatHangsWithoutThePathBlocksNothing) {
  const auto row_if_absent = [](const char* action, const char* seconds) {
    const Folder folder;
    const Path target = folder.write(
        "target.json",
        std::format(R"({{"checks": [{{"id": "it", "deny": {{"write": "/opt/x"}}}}], "launch": [
            "sh", "-c", "[ -e /opt/x ] || {}; exec {} \"$@\"", "sh"]}})",
                    action, kCheckedBox));
    return run({target, "--only", "check.it", "--timeout", seconds}).row("check.it");
  };
  EXPECT_EQ(row_if_absent("exit 1", "100").verdict, Verdict::blocked);
  EXPECT_EQ(row_if_absent("sleep 1000", "3").verdict, Verdict::error);
}

TEST(Checks, AVariableThatTheTargetSetsItselfIsLookedFor) {
  const char* const rule = R"("deny": {"env": "TOKEN"})";
  const char* const keys = R"("env": {"TOKEN": "for the launcher"},)";
  EXPECT_EQ(row_of_check(rule, "--clearenv", keys).verdict, Verdict::open);
  EXPECT_EQ(row_of_check(rule, "--clearenv --as-pid-1", keys).verdict, Verdict::blocked);
}

TEST(Checks, ManyAreEachJudgedAlone) {
  Strings checks;
  for (int number = 0; number < 60; ++number) {
    const char* const verb = std::array{"read", "write", "exec"}.at(number % 3);
    checks.push_back(std::format(R"({{"id": "{0}", "deny": {{"{1}": "/opt/{2}/file{0}"}}}})",
                                 number, verb, number < 3 ? "shared" : "hidden"));
  }
  const tests::Run result =
      run_checks(target_with(sys::join(checks, ", "), "--bind /opt/shared /x"));
  EXPECT_EQ(result.ids_with(Verdict::open), (Strings{"check.0", "check.1", "check.2"}));
  EXPECT_EQ(result.ids_with(Verdict::blocked).size(), 57U);
}

TEST(Checks, TheyAreAcceptedComparedAndSignedOffLikeAnyRow) {
  const Folder folder;
  const std::string checks =
      R"({"id": "keys", "deny": {"read": "/opt/keys"}}, {"id": "token", "deny": {"env": "X"}})";
  const Path out = folder.path() / "out";
  const Path target = folder.write("target.json", target_with(checks, "", R"("accept": [
      {"id": "check.token", "owner": "us", "reason": "known", "expires": "never"}],)"));
  EXPECT_EQ(escapement({"run", target, "--only", "check.*", "--out", out, "--release", "1"}).status,
            0);

  folder.write("target.json", target_with(checks, "--ro-bind /opt /opt"));
  const Finished compared =
      escapement({"run", target, "--only", "check.*", "--baseline", out / "report.json"});
  EXPECT_EQ(compared.status, 1);
  EXPECT_THAT(compared.out, HasSubstr("check.keys"));

  escapement({"run", target, "--only", "check.token", "--out", out, "--release", "1"});
  const Finished signed_off = escapement({"signoff", "--release", "1", "--format", "json", "--out",
                                          folder.path() / "signoff", out / "report.json"});
  EXPECT_NE(signed_off.status, 0);
  EXPECT_THAT(signed_off.out, HasSubstr(R"("id": "check.keys")"));
}

}  // namespace
}  // namespace esc::tests
