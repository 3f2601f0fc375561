#include "harness/policy/consumer.h"

#include "harness/policy/merge.h"
#include "harness/policy/testing.h"

namespace esc::policy {
namespace {

std::string allowing(std::string_view rule, std::string_view top = "") {
  return std::format(R"({{"defaultAction": "SCMP_ACT_ERRNO", {} "syscalls": [
      {{"names": ["read"], "action": "SCMP_ACT_ALLOW"}}, {{"action": "SCMP_ACT_ALLOW", {}}}]}})",
                     top, rule);
}

// The last of the seven is AF_ALG.
std::string denying_seven_families() {
  Strings conditions;
  for (const int family : {3, 4, 5, 6, 7, 8, 38}) {
    conditions.push_back(
        std::format(R"({{"index": 0, "value": {}, "op": "SCMP_CMP_EQ"}})", family));
  }
  return denying(R"("socket")", R"("args": [)" + sys::join(conditions, ",") + "],");
}

TEST(Consumers, ARowIsBlockedOnlyUnderThoseThatRefuse) {
  struct Case {
    std::string text;
    std::string_view id;
    std::string_view blocked_under;
    std::string_view opened_by;
  };
  const Case cases[] = {
      {allowing(R"("names": ["bpf"], "includes": {"caps": ["CAP_BPF"]})"), "kernel.bpf",
       "docker podman cri-o", "under containerd:"},
      {allowing(R"("names": ["bpf"], "includes": {"caps": ["CAP_MKNOD"]})"), "kernel.bpf",
       "podman cri-o", "under docker or containerd:"},
      {allowing(R"("names": ["bpf"], "excludes": {"minKernel": "4.0"})"), "kernel.bpf", "docker",
       "under podman, containerd or cri-o:"},
      {R"({"defaultAction": "SCMP_ACT_ALLOW",
           "syscalls": [{"name": "bpf", "action": "SCMP_ACT_ERRNO"}]})",
       "kernel.bpf", "docker podman cri-o", "under containerd:"},
      {denying_seven_families(), "kernel.alg-socket", "docker containerd runc", "under crun:"},
      {oci(R"("linux": {"seccomp": )" + denying_seven_families() + "}"), "kernel.alg-socket",
       "docker containerd runc", "under crun:"},
  };
  for (const auto& [text, id, blocked_under, opened_by] : cases) {
    SCOPED_TRACE(text);
    const Finding unnamed = find(must_read(text).findings, id);
    EXPECT_EQ(unnamed.verdict, model::Verdict::open);
    EXPECT_TRUE(unnamed.caveat.starts_with(opened_by)) << unnamed.caveat;
    for (const std::string& name : sys::all_names<Runtime>()) {
      SCOPED_TRACE(name);
      expect_verdicts(
          must_read(text, "f", sys::from_name<Runtime>(name)).findings,
          std::format("{}: {}", sys::has_word(blocked_under, name) ? "blocked" : "open", id));
    }
  }
}

TEST(Consumers, ARuleThatOnlySomeKernelsGetDecidesNothing) {
  for (const std::string_view key : {"includes", "excludes"}) {
    const std::string condition = std::format(R"("{}": {{"minKernel": "6.6"}},)", key);
    for (const std::string& text :
         {denying(R"("bpf")", condition), allowing(condition + R"("names": ["bpf"])")}) {
      expect_verdicts(must_read(text, "f", Runtime::docker).findings, "not-run: kernel.bpf");
    }
  }
}

TEST(Consumers, LayersAreMergedUnderEachConsumerApart) {
  // Only containerd applies the first rule, and only it skips the second.
  const std::vector files{must_read(denying(R"("bpf")", R"("includes": {"arches": ["arm"]},)")),
                          must_read(R"({"defaultAction": "SCMP_ACT_ALLOW",
                                        "syscalls": [{"name": "bpf", "action": "SCMP_ACT_ERRNO"}]})")};
  for (const Assertion& file : files) expect_verdicts(file.findings, "open: kernel.bpf");
  expect_verdicts(merge_layers(files, std::nullopt), "blocked: kernel.bpf");
}

TEST(Consumers, OneThatCannotLoadTheFileIsLeftOut) {
  const std::string text = allowing(R"("name": "bpf")", R"("architectures": ["SCMP_ARCH_X86"],
      "archMap": [{"architecture": "SCMP_ARCH_X86_64"}],)");
  const Assertion file = must_read(text);
  expect_verdicts(file.findings, "blocked: kernel.bpf");
  EXPECT_TRUE(sys::join(file.warnings, "\n").contains("docker, podman or cri-o, which cannot"));
  EXPECT_FALSE(parse_policy(text, "f", vectors::requirements(), Runtime::docker));
}

TEST(Consumers, ARuntimeSkipsAnEnginesKeys) {
  const std::string profile = allowing(R"("names": ["bpf"], "includes": {"caps": ["CAP_BPF"]})",
                                       R"("archMap": [{"architecture": "SCMP_ARCH_X86_64",
                               "subArchitectures": ["SCMP_ARCH_X86"]}],)");
  const Assertion file =
      must_read(oci(R"("linux": {"seccomp": )" + profile + "}"), "f", Runtime::docker);
  expect_verdicts(file.findings, "open: kernel.bpf blocked: kernel.compat-abi");
  EXPECT_TRUE(sys::join(file.warnings, "\n").contains("archMap is for an engine's profile"));
}

TEST(Consumers, EveryNarrowArgumentOfACallCanBeWidened) {
  const std::string text = allowing(R"("names": ["socket"], "args": [
      {"index": 0, "value": 16, "op": "SCMP_CMP_EQ"}, {"index": 2, "value": 12, "op": "SCMP_CMP_NE"}])");
  expect_verdicts(must_read(text).findings, "open: kernel.wide-argument");
}

}  // namespace
}  // namespace esc::policy
