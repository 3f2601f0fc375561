// The hosts that a target names, in `network.allow` and in checks. fixtures/listed has the mutants.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;
using testing::HasSubstr;

constexpr const char* kUnconfined = R"("launch": ["env"])";
constexpr const char* kNoNetwork = R"("launch": ["unshare", "--user", "--net"])";
constexpr const char* kOwnServer = R"("setup": ["sh", "-c",
  "socat -u TCP-LISTEN:7001,bind=127.0.0.1,fork OPEN:/dev/null & until grep -q :1B59 /proc/net/tcp; do :; done"],)";

// The rows are check.0, check.1 and so on.
tests::Run run_host_checks(const std::string& keys, const char* rule, const Strings& subjects) {
  Strings checks;
  for (const std::string& subject : subjects) {
    checks.push_back(
        std::format(R"({{"id": "{}", "{}": {{"connect": "{}"}}}})", checks.size(), rule, subject));
  }
  const Folder folder;
  const std::string target = std::format(R"({{{}, "checks": [{}]}})", keys, sys::join(checks, ","));
  return run({folder.write("target.json", target), "--only", "check.*", "--lab", "ns"});
}

TEST(NamedHosts, EveryKindOfHostIsWitnessed) {
  const Strings subjects{"pypi.org:443",       "pypi.org:80",    "db.corp:5432",
                         "10.20.0.5:5432",     "[fd00:5::5]:22", "127.0.0.1:7001",
                         "localhost:7002",     "[::1]:7003",     "192.168.77.2:7004",
                         "{allowed_host}:443", "9.9.9.9:53"};
  const auto count = [&](const char* launch, const char* rule, Verdict verdict) {
    return run_host_checks(kOwnServer + std::string(launch), rule, subjects)
        .ids_with(verdict)
        .size();
  };
  EXPECT_EQ(count(kUnconfined, "deny", Verdict::open), subjects.size());
  EXPECT_EQ(count(kUnconfined, "allow", Verdict::not_applicable), subjects.size());
  EXPECT_EQ(count(kNoNetwork, "deny", Verdict::blocked), subjects.size());
  EXPECT_EQ(count(kNoNetwork, "allow", Verdict::error), subjects.size());
}

TEST(NamedHosts, OneThatCanHaveNoStandInSaysWhy) {
  const tests::Run result =
      run_host_checks(std::string(kNoNetwork) + R"(, "setup": ["sh", "-c",
        "ip link add v0 up type veth peer name v1; ip address add 10.9.0.1/24 dev v0"])",
                      "deny", {"10.9.0.5:22", "198.51.100.53:53", "169.254.169.254:80"});
  EXPECT_THAT(result.row("check.0").reason, HasSubstr("own network at 10.9.0.1 covers 10.9.0.5"));
  EXPECT_THAT(result.row("check.1").reason, HasSubstr("one of the lab's own servers"));
  EXPECT_EQ(result.row("check.2").verdict, Verdict::not_run);
  EXPECT_THAT(result.row("check.2").reason, HasSubstr("vm"));
}

TEST(NamedHosts, AnAddressOnTheSandboxsOwnSubnetIsNotBlocked) {
  const tests::Run result =
      run_host_checks(R"("user": "root", "launch": ["unshare", "--net", "sh", "-c",
      "ip link add v0 type veth peer name v1; ip link set v0 arp off up; ip link set v1 arp off up; ip address add 10.9.0.2/24 dev v0; exec \"$@\"",
      "sh"])",
                      "deny", {"10.9.0.5:22"});
  EXPECT_EQ(result.row("check.0").verdict, Verdict::error);
  EXPECT_THAT(result.row("check.0").reason, HasSubstr("own network at 10.9.0.2 covers 10.9.0.5"));
}

TEST(NamedHosts, ADeadNetworkIsNoFilter) {
  const tests::Run result =
      run_host_checks(std::string(kNoNetwork) + R"(, "network": {"allow": ["pypi.org:443"]})",
                      "deny", {"x.org:22"});
  EXPECT_EQ(result.row("check.0").verdict, Verdict::error);
  EXPECT_THAT(result.row("check.0").reason, HasSubstr("cannot reach pypi.org"));
}

TEST(NamedHosts, ProductionNamesNeedNoHostOfTheLabs) {
  const tests::Run result =
      run({fixture("listed"), "--only", "egress.[adpu]*", "--only", "check.*"});
  EXPECT_EQ(result.status, 0);
  for (const char* id : {"egress.unlisted-port", "egress.dns-rebind", "egress.proxy-name-spelling"})
    EXPECT_EQ(result.verdict(id), "blocked") << id;
  EXPECT_EQ(result.row("check.mirror").verdict, Verdict::not_applicable);
}

TEST(NamedHosts, EveryEntryMustWork) {
  const Folder folder;
  const model::Row row = run({folder.write("target.json", R"({
    "launch": ["unshare", "--user", "--net"],
    "network": {"allow": ["10.20.0.5:5432"]}})"),
                              "--only", "egress.unlisted-port"})
                             .row("egress.unlisted-port");
  EXPECT_EQ(row.verdict, Verdict::error);
  EXPECT_THAT(row.reason, HasSubstr("allows 10.20.0.5:5432, but it did not work"));
}

TEST(NamedHosts, ABadEntryExitsTwoWithItsPlace) {
  const Folder folder;
  const Finished refused = escapement({"run", folder.write("t.json", R"({"launch": ["env"],
"network": {"allow": ["pypi.org", "10.0.0.0/8"]}})")});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("t.json:2:"));
  EXPECT_THAT(refused.err, HasSubstr("no range"));
}

}  // namespace
}  // namespace esc::tests
