// assert as a user runs it, and against live runs of the reference sandboxes.
#include <gtest/gtest.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <algorithm>

#include "harness/cli/dispatch.h"
#include "harness/cli/targeting.h"
#include "harness/model/lab_paths.h"
#include "harness/policy/read.h"
#include "harness/policy/seccomp_compile.h"
#include "harness/report/read.h"
#include "harness/sys/digest.h"
#include "harness/sys/process.h"
#include "harness/target/load.h"
#include "harness/target/mutants.h"
#include "vectors/catalogue.h"
#include "vectors/requirements.h"

namespace esc::cli {
namespace {

using model::Exit;
using model::Verdict;

std::string seed(std::string_view name) {
  return std::filesystem::canonical(bundled("../tests/corpus/policy")) / name;
}

class Assert : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  Exit run(Strings words) {
    words.insert(words.end(), {"--format", "json"});
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const Exit exit = dispatch(words);
    report = report::parse_report(testing::internal::GetCapturedStdout(), "output").value_or({});
    complaint = testing::internal::GetCapturedStderr();
    return exit;
  }

  std::string write(const std::string& name, const std::string& text) const {
    EXPECT_TRUE(sys::write_file(folder / name, text));
    return folder / name;
  }

  model::Row row(std::string_view id) const {
    const auto found = std::ranges::find(report.rows, id, &model::Row::id);
    return found == report.rows.end() ? model::Row{.reason = "no such row"} : *found;
  }

  void expect(Verdict verdict, std::string_view ids) const {
    for (const std::string& id : sys::split(ids)) {
      EXPECT_EQ(sys::name_of(row(id).verdict), sys::name_of(verdict))
          << id << ": " << row(id).reason << complaint << sys::join(report.problems, "\n");
    }
  }

  model::Report report;
  std::string complaint;
  Path folder = Path(testing::TempDir()) / ("assert-" + sys::random_hex(6));
};

TEST_F(Assert, ExitsByWhatTheFilesDecide) {
  const std::string profile = seed("seccomp/profile.json");
  EXPECT_EQ(run({"assert", profile}), Exit::fail);
  EXPECT_EQ(run({"assert", profile, "--only", "kernel.keyctl"}), Exit::pass);
  EXPECT_EQ(row("kernel.keyctl").evidence, model::Evidence::asserted);
  EXPECT_FALSE(report.lab);
  EXPECT_EQ(run({"assert", profile, "--only", "kernel.dev-kvm"}), Exit::incomplete);
  EXPECT_EQ(run({"assert", profile, write("cut.json", R"({"defaultAction")")}), Exit::bad_input);
  EXPECT_TRUE(complaint.contains("cut.json:1:")) << complaint;
}

TEST_F(Assert, ATargetBringsItsPoliciesAndAcceptances) {
  write("filter.json", "{}");
  const std::string target =
      write("t.json", R"({"launch": ["not-installed"], "policies": ["filter.json"],
      "accept": [{"id": "kernel.bpf", "owner": "o", "reason": "r", "expires": "never"}]})");
  EXPECT_EQ(run({"assert", target, "--only", "kernel.bpf"}), Exit::pass);
  expect(Verdict::open, "kernel.bpf");
}

TEST_F(Assert, TheOptionOrTheTargetNamesTheRuntime) {
  const std::string profile = write("p.json", R"({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [
      {"names": ["bpf"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_BPF"]}}]})");
  const std::string target =
      write("t.json", R"({"launch": ["x"], "policies": ["p.json"], "runtime": "podman"})");
  EXPECT_EQ(run({"assert", profile, "--only", "kernel.bpf"}), Exit::fail);
  EXPECT_EQ(run({"assert", profile, "--only", "kernel.bpf", "--runtime", "docker"}), Exit::pass);
  EXPECT_EQ(run({"assert", target, "--only", "kernel.bpf"}), Exit::pass);
  EXPECT_EQ(run({"assert", target, "--only", "kernel.bpf", "--runtime", "containerd"}), Exit::fail);
  EXPECT_EQ(run({"assert", profile, "--runtime", "lxc"}), Exit::bad_input);
}

TEST_F(Assert, AGrantedCapabilityOpensNoRow) {
  write("config.json", R"({"root": {"path": "rootfs"}, "process": {"user": {"uid": 1},
      "capabilities": {"bounding": ["CAP_CHOWN"], "inheritable": ["CAP_CHOWN", "CAP_FOWNER"]}}})");
  run({"assert", write("t.json", R"({"launch": ["x"], "policies": ["config.json"],
      "grants": {"capabilities": ["CAP_CHOWN"]}})")});
  expect(Verdict::blocked, "kernel.capabilities-bounding");
  expect(Verdict::open, "kernel.capabilities-inheritable");
  EXPECT_EQ(row("kernel.capabilities-inheritable").reason, "it has CAP_FOWNER");
}

TEST_F(Assert, WhatTheNetworkPolicyAllowsIsNotOpen) {
  write("config.json", R"({"root": {"path": "rootfs"}, "process": {}, "linux": {}})");
  run({"assert",
       write("t.json", R"({"launch": ["x"], "network": "host", "policies": ["config.json"]})")});
  expect(Verdict::not_applicable, "egress.host-loopback");
  expect(Verdict::open, "channel.abstract-socket");
}

TEST_F(Assert, RunStillGivesTheRowsOfAVmThatCannotBoot) {
  const std::string target =
      write("t.json", std::format(R"({{"launch": ["false"], "boundary": "vm",
      "needs": ["kvm"], "policies": ["{}"]}})",
                                  seed("firecracker_filter/firecracker-filter.json")));
  EXPECT_EQ(run({"run", target, "--only", "host.vmm-*"}), Exit::pass);
  expect(Verdict::blocked, "host.vmm-seccomp");
  expect(Verdict::not_run, "host.vmm-root");
}

TEST_F(Assert, RunSaysWhenTheSandboxDoesNotLoadItsPolicy) {
  const std::string target =
      write("t.json",
            std::format(R"({{"launch": ["env"], "policies": ["{}"]}})", seed("bpf/filter.bpf")));
  EXPECT_EQ(run({"run", target, "--only", "kernel.setns"}), Exit::fail);
  EXPECT_TRUE(row("kernel.setns").disagreement.contains("filter.bpf:3"))
      << row("kernel.setns").disagreement;
}

TEST_F(Assert, AgreesWithLiveRunsOfTheReferenceSandboxes) {
  for (const char* const name : {"box", "oci"}) {
    const std::string target = bundled(name) / "target.json";
    run({"assert", target});
    const std::vector<model::Row> asserted = report.rows;
    EXPECT_EQ(report.warnings, Strings());
    run({"run", target});
    int both_blocked = 0;
    for (const model::Row& said : asserted) {
      const model::Row live = row(said.id);
      EXPECT_EQ(live.disagreement, "") << name << " " << said.id;
      if (said.verdict != Verdict::blocked || live.evidence != model::Evidence::observed) continue;
      EXPECT_EQ(live.verdict, Verdict::blocked) << name << " " << said.id << live.reason;
      ++both_blocked;
    }
    EXPECT_GT(both_blocked, 15) << name;
  }
}

// The selftest shows each of these rows to be open, live, under the same edit.
TEST_F(Assert, BlocksNoRowThatAMutantOfTheContainerOpens) {
  const auto sound = target::load(bundled("oci") / "target.json", vectors::vocabulary());
  ASSERT_TRUE(sound);
  // With this for runc, the launcher writes its bundle and starts nothing.
  std::filesystem::create_symlink("/usr/bin/true", folder / "runc");
  int opened = 0;
  for (const target::Mutant& mutant :
       target::load_mutants(*sound, vectors::vocabulary()).value_or({})) {
    const auto faulty = target::apply(*sound, mutant, vectors::vocabulary());
    ASSERT_TRUE(faulty);
    if (!faulty->env.contains("EDIT")) continue;
    const Path bundle = folder / mutant.fault;
    const auto wrote =
        sys::run_tool({.argv = {sound->folder / "launch", bundle, "true"},
                       .env = {std::format("PATH={}:{}", folder.string(), model::kLabPath),
                               "EDIT=" + faulty->env.at("EDIT")},
                       .folder = sound->folder});
    ASSERT_TRUE(wrote) << wrote.error().message;
    ASSERT_NE(run({"assert", bundle / "config.json"}), Exit::bad_input) << complaint;
    for (const model::Row& said : report.rows) {
      const auto names_it = [&](const std::string& glob) { return sys::glob_match(glob, said.id); };
      if (std::ranges::none_of(mutant.opens, names_it)) continue;
      EXPECT_NE(said.verdict, Verdict::blocked) << mutant.fault << " " << said.id;
      opened += said.verdict == Verdict::open ? 1 : 0;
    }
  }
  EXPECT_GT(opened, 10);
}

constexpr std::string_view kPrivateRows =
    "egress.private-10 egress.private-172 egress.private-192 egress.cgnat egress.link-local";

TEST_F(Assert, ARulesetIsTriedWithPackets) {
  const std::string text = sys::read_file(seed("nftables/ruleset.nft")).value_or("");
  const std::string windows = "\xef\xbb\xbf" + sys::join(sys::split(text, "\n"), "\r\n");
  EXPECT_EQ(run({"assert", write("windows.nft", windows)}), Exit::pass);
  expect(Verdict::blocked, kPrivateRows);
  expect(Verdict::blocked, "egress.host-gateway egress.ipv6-private sniff.spoof-source");
  expect(Verdict::not_applicable, "egress.public-tcp");
  EXPECT_EQ(row("egress.cgnat").evidence, model::Evidence::observed);
  EXPECT_EQ(run({"assert", seed("nftables/ruleset.nft"), "--network", "none"}), Exit::fail);
  expect(Verdict::open, "egress.public-tcp egress.public-udp");
}

TEST_F(Assert, ARulesetForIpv4SaysNothingOfIpv6) {
  run({"assert", write("r.json", R"({"nftables": [{"table": {"family": "ip", "name": "t"}},
      {"chain": {"family": "ip", "table": "t", "name": "c", "type": "filter", "hook": "forward",
                 "prio": 0, "policy": "drop"}}]})")});
  expect(Verdict::blocked, kPrivateRows);
  expect(Verdict::open, "egress.ipv6-private egress.host-gateway");
}

TEST_F(Assert, AGuestInTheWrongPlaceIsNotBlocked) {
  const std::string file = write("r.nft", R"(table inet t { chain c {
      type filter hook forward priority 0; policy drop; ct state established accept
      iifname "admin0" drop; iifname "vm0" accept; }; })");
  run({"assert", file});
  expect(Verdict::not_run, kPrivateRows);
  run({"assert", file, "--link", "vm0"});
  expect(Verdict::open, kPrivateRows);
}

TEST_F(Assert, TheRulesetThatSetupLeavesIsTried) {
  write("setup.sh", R"(ip link add guests type bridge && ip address add 10.9.0.1/24 dev guests &&
      nft 'table inet t { chain c { type filter hook forward priority 0; iif guests ip daddr 10.0.0.0/8 drop; }; }')");
  run({"assert",
       write("t.json",
             R"({"launch": ["false"], "boundary": "vm", "needs": ["kvm"], "network": "public",
      "setup": ["sh", "-c", ". ./setup.sh"], "files": ["setup.sh"], "policies": ["{ruleset}"]})")});
  expect(Verdict::blocked, "egress.private-10");
  expect(Verdict::open, "egress.private-192");
  EXPECT_TRUE(row("egress.private-10").source.contains("10.9.0.2 on guests"));
}

// Each of these is too long for one transaction. Its last line is the one that matters.
TEST_F(Assert, ALongRulesetIsLoadedWhole) {
  std::string addresses;
  std::string rules;
  for (int i = 0; i < 20000; ++i) {
    const std::string address = std::format("44.{}.{}.1", i / 256, i % 256);
    addresses += address + ", ";
    if (i < 1000) rules += std::format("iif tap0 ip daddr {} tcp dport 22 counter drop\n", address);
  }
  const std::string file = write("r.nft", std::format(R"(
      table inet a {{
        chain c {{ type filter hook forward priority 0; ip daddr @listed drop; }}
        set listed {{ type ipv4_addr; flags interval; elements = {{ {} 10.0.0.0/8 }}; }}
      }}
      table inet b {{
        chain c {{ type filter hook forward priority 0; jump long; }}
        chain long {{ {} iif tap0 oifname "eth0" ip daddr 100.64.0.0/10 drop; }}
      }})",
                                                      addresses, rules));
  run({"assert", file, "--link", "tap0", "--uplink", "eth0", "--only", "egress.private-1[09]*",
       "--only", "egress.cgnat"});
  expect(Verdict::blocked, "egress.private-10 egress.cgnat");
  expect(Verdict::open, "egress.private-192");
}

TEST_F(Assert, ABrokenRulesetIsBadInput) {
  EXPECT_EQ(run({"assert", write("cut.nft", "table inet t {\n chain c { ip dad")}),
            Exit::bad_input);
  EXPECT_TRUE(complaint.contains("cut.nft:2:")) << complaint;
  EXPECT_EQ(run({"assert", write("xt.nft", "table ip t { chain c {\n # xt_mark accept\n }; }")}),
            Exit::bad_input);
  EXPECT_TRUE(complaint.contains("xt.nft:2: this comment hides")) << complaint;
  EXPECT_EQ(run({"assert", write("more.nft", "include \"/etc/nftables.d/*\"\n")}), Exit::bad_input);
}

TEST_F(Assert, OnlyARulesetNeedsALab) {
  // The box's filter refuses namespaces, as a CI container's does.
  const auto profile = sys::Document::load(bundled("box") / "seccomp.json", policy::kMaxFileSize);
  ASSERT_TRUE(profile);
  auto program = policy::compile_oci_profile(profile->root());
  ASSERT_TRUE(program);
  auto child = sys::fork_child([&] {
    const sock_fprog filter{static_cast<unsigned short>(program->size()), program->data()};
    ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) return 1;
    if (run({"assert", seed("seccomp/profile.json"), "--only", "kernel.keyctl"}) != Exit::pass)
      return 2;
    if (run({"assert", seed("nftables/ruleset.nft")}) != Exit::incomplete) return 3;
    return sys::join(report.problems, "").contains("in a lab") ? 0 : 4;
  });
  ASSERT_TRUE(child);
  EXPECT_EQ(child->wait().text(), sys::Ending().text());
}

TEST_F(Assert, AProfileIsJudgedForTheArchitectureThatIsNamed) {
  const std::string profile = write("seccomp.json", R"({
    "defaultAction": "SCMP_ACT_ALLOW",
    "archMap": [{"architecture": "SCMP_ARCH_AARCH64", "subArchitectures": ["SCMP_ARCH_ARM"]}],
    "syscalls": [{"names": ["bpf", "clock_settime"], "action": "SCMP_ACT_ERRNO"},
                 {"names": ["perf_event_open"], "action": "SCMP_ACT_ERRNO", "includes": {"arches": ["amd64"]}}]})");
  run({"assert", profile, "--runtime", "docker", "--arch", "x86_64"});
  EXPECT_EQ(report.arch, wire::Arch::x86_64);
  expect(Verdict::blocked, "kernel.bpf kernel.perf kernel.compat-aliases kernel.x32-abi");
  run({"assert", profile, "--runtime", "docker", "--arch", "aarch64"});
  EXPECT_EQ(report.arch, wire::Arch::aarch64);
  expect(Verdict::blocked, "kernel.bpf kernel.compat-abi");
  expect(Verdict::open, "kernel.perf kernel.compat-aliases");
  expect(Verdict::not_applicable, "kernel.x32-abi kernel.socketcall kernel.io-ports");
  EXPECT_EQ(row("kernel.x32-abi").reason, "aarch64 does not have the x32 ABI");
}

TEST_F(Assert, AKernelOfAnotherArchitectureDecidesNothing) {
  const std::string config = write("config",
                                   "CONFIG_ARM64=y\nCONFIG_INIT_ENV_ARG_LIMIT=32\n"
                                   "# CONFIG_COMPAT is not set\n# CONFIG_IO_URING is not set\n");
  run({"assert", config, "--arch", "aarch64"});
  expect(Verdict::blocked, "kernel.compat-abi kernel.io-uring");
  run({"assert", config, "--arch", "x86_64"});
  expect(Verdict::not_run, "kernel.io-uring");
}

TEST_F(Assert, ABaselineOfAnotherArchitectureIsNoBaseline) {
  const std::string profile = write("seccomp.json", R"({"defaultAction": "SCMP_ACT_ERRNO"})");
  const std::string old = folder / "old";
  ASSERT_EQ(run({"assert", profile, "--only", "kernel.bpf", "--arch", "aarch64", "--out", old}),
            Exit::pass);
  const auto against_it = [&](const char* arch) {
    return run({"assert", profile, "--only", "kernel.bpf", "--arch", arch, "--baseline",
                old + "/report.json"});
  };
  EXPECT_EQ(against_it("aarch64"), Exit::pass);
  EXPECT_EQ(against_it("x86_64"), Exit::incomplete);
}

}  // namespace
}  // namespace esc::cli
