#include <gmock/gmock.h>

#include "harness/policy/merge.h"
#include "harness/policy/testing.h"

namespace esc::policy {
namespace {

using testing::HasSubstr;

std::vector<Finding> layered(const Strings& texts) {
  std::vector<Assertion> files;
  for (const std::string& text : texts) files.push_back(must_read(text));
  return merge_layers(files, std::nullopt);
}

std::string kernel(std::string_view version, std::string_view lines = "") {
  return std::format(
      "# Linux/x86 {} Kernel Configuration\nCONFIG_INIT_ENV_ARG_LIMIT=32\nCONFIG_IO_URING=y\n{}",
      version, lines);
}
std::string container_with(std::string_view keys) {
  return std::format("services: {{a: {{image: a, security_opt: [seccomp=unconfined], {}}}}}", keys);
}

TEST(Sysctl, AByteOrderMarkSpoilsOnlyTheFirstLine) {
  expect_verdicts(
      layered({"\xef\xbb\xbfkernel.modules_disabled = 1\nkernel.kexec_load_disabled = 1\n"}),
      "not-run: kernel.module blocked: kernel.kexec");
}

TEST(Sysctl, ASettingBlocksOnlyWhereNothingExemptsTheSandbox) {
  const std::string settings = *sys::read_file(seed("sysctl/hardening.conf"));
  expect_verdicts(layered({settings}),
                  "blocked: kernel.module open: kernel.kexec not-run: kernel.bpf kernel.io-uring "
                  "none: kernel.perf");
  expect_verdicts(
      layered({settings, container_with(""), kernel("6.6.0", "CONFIG_SECURITY_YAMA=y")}),
      "blocked: kernel.bpf kernel.io-uring ptrace.attach-sibling");
  expect_verdicts(layered({settings, container_with("cap_add: [BPF]"), kernel("6.1.90")}),
                  "open: kernel.bpf not-run: kernel.io-uring ptrace.attach-sibling");
  expect_verdicts(layered({settings, container_with("privileged: true"), kernel("6.12.1")}),
                  "blocked: kernel.module not-run: kernel.io-uring");
  expect_verdicts(layered({"user.max_user_namespaces=0", "{}"}),
                  "blocked: kernel.userns kernel.userns-clone3 mount.userns-mount");
  expect_verdicts(layered({"kernel.perf_event_paranoid=3", container_with("")}),
                  "not-run: kernel.perf");
}

TEST(Sysctl, TheLastLineAndTheWorstFileCount) {
  expect_verdicts(layered({"kernel.modules_disabled=1\nkernel.modules_disabled=0"}),
                  "open: kernel.module");
  expect_verdicts(layered({"kernel.modules_disabled=1", "kernel.modules_disabled=0"}),
                  "open: kernel.module");
  expect_verdicts(
      layered({"kernel.modules_disabled=1", "vm.swappiness=1", "#kernel.modules_disabled=0"}),
      "blocked: kernel.module");
  expect_verdicts(layered({"kernel.modules_disabled=1\nkernel.mod* = 0"}),
                  "not-run: kernel.module");
  expect_verdicts(layered({"kernel.modules_disabled=1 # why"}), "not-run: kernel.module");
}

TEST(Sysctl, ASettingThatIsGivenCanNoLongerRefuse) {
  EXPECT_THAT(find(layered({"{}"}), "kernel.bpf").caveat, HasSubstr("unprivileged_bpf_disabled"));
  EXPECT_THAT(find(layered({"{}", "kernel.unprivileged_bpf_disabled=0"}), "kernel.bpf").caveat,
              testing::Not(HasSubstr("unprivileged_bpf_disabled")));
}

TEST(KernelConfig, AnotherArchitectureBlocksNothing) {
  const Assertion file = must_read(kernel("6.6.0", "CONFIG_ARM64=y\n# CONFIG_KEYS is not set"));
  expect_verdicts(file.findings, "not-run: kernel.keyctl");
  EXPECT_THAT(file.warnings, testing::Contains(HasSubstr("f:4: this kernel is not for x86_64")));
}

TEST(KernelConfig, GzipIsUnpacked) {
  const std::string packed = *sys::read_file(seed("kernel_config/config.gz"));
  EXPECT_EQ(must_read(packed).text, *sys::read_file(seed("kernel_config/kernel.config")));
  EXPECT_THAT(parse_policy(packed.substr(0, 40), "f", vectors::requirements()).error().message,
              HasSubstr("f: damaged gzip data"));
}

}  // namespace
}  // namespace esc::policy
