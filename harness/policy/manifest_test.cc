#include <gmock/gmock.h>

#include "harness/policy/link.h"
#include "harness/policy/merge.h"
#include "harness/policy/testing.h"

namespace esc::policy {
namespace {

using testing::Contains;
using testing::HasSubstr;

using Case = std::pair<std::string, std::string_view>;

std::string pod(std::string_view container, std::string_view spec = "") {
  return std::format("apiVersion: v1\nkind: Pod\nspec: {{{} containers: [{{image: a, {}}}]}}", spec,
                     container);
}
std::string secured(std::string_view context, std::string_view spec = "") {
  return pod(std::format("securityContext: {{{}}}", context), spec);
}
std::string mounting(std::string_view source, std::string_view how = "") {
  return pod(std::format("volumeMounts: [{{name: v, mountPath: /v, {}}}]", how),
             std::format("volumes: [{{name: v, {}}}],", source));
}
std::string service(std::string_view keys, std::string_view top = "") {
  return std::format("services:\n  a: {{image: a, {}}}\n{}", keys, top);
}
std::string seed_text(std::string_view name) { return *sys::read_file(seed(name)); }

void expect_cases(std::initializer_list<Case> cases) {
  for (const auto& [text, expected] : cases) {
    SCOPED_TRACE(text);
    expect_verdicts(must_read(text).findings, expected);
  }
}

std::string error_of(const std::string& text) {
  const auto assertion = parse_policy(text, "f", vectors::requirements());
  return assertion ? "" : assertion.error().message;
}

std::vector<Finding> linked(std::vector<Assertion> files) {
  const Status status = link_files(files);
  EXPECT_TRUE(status) << status.error().message;
  return merge_layers(files, std::nullopt);
}

TEST(Kubernetes, Verdicts) {
  expect_cases({
      {pod(""),
       "open: kernel.bpf kernel.new-privs flood.memory flood.pids sniff.packet-socket "
       "blocked: kernel.module procfs.host-pids procfs.core-pattern kernel.dev-kvm "
       "channel.sysv-ipc "
       "not-run: procfs.masked-paths"},
      {seed_text("kubernetes/pods.yaml"),
       "blocked: kernel.bpf kernel.capabilities kernel.new-privs mount.base-image-write open: "
       "kernel.perf flood.memory"},
      {secured(
           "privileged: yes, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}"),
       "open: kernel.module kernel.bpf kernel.dev-kvm procfs.core-pattern procfs.sysfs-write "
       "procfs.masked-paths"},
      {pod("", "hostPID: true, hostIPC: true, hostNetwork: true,"),
       "open: procfs.host-pids channel.sysv-ipc channel.posix-shm egress.host-loopback"},
      {secured("capabilities: {drop: [net_raw]}"), "blocked: sniff.packet-socket"},
      {secured("capabilities: {drop: [CAP_NET_RAW]}"), "open: sniff.packet-socket"},
      {secured("capabilities: {add: [ALL], drop: [SYS_MODULE]}"),
       "blocked: kernel.module open: kernel.kexec"},
      {secured("procMount: Unmasked"), "open: procfs.masked-paths procfs.core-pattern"},
      {pod("", "securityContext: {seccompProfile: {type: RuntimeDefault}},"),
       "not-run: kernel.bpf blocked: kernel.module"},
      {secured("seccompProfile: {type: Unconfined}",
               "securityContext: {seccompProfile: {type: RuntimeDefault}},"),
       "open: kernel.bpf"},
      {pod("resources: {limits: {memory: 1Gi}}"), "blocked: flood.memory"},
      {pod("resources: {limits: {memory: 0}}"), "open: flood.memory"},
      {mounting("hostPath: {path: /}", "readOnly: true"),
       "open: mount.host-read mount.readonly-submount mount.late-propagation"},
      {mounting("hostPath: {path: /var}", "subPath: run/containerd/containerd.sock"),
       "open: channel.path-socket"},
      {mounting("hostPath: {path: /proc}"), "open: procfs.core-pattern"},
      {mounting("emptyDir: {}"), "blocked: procfs.core-pattern"},
  });
}

TEST(Kubernetes, WhatIsNotModelledIsNotBlocked) {
  expect_cases({
      {mounting("persistentVolumeClaim: {claimName: c}"),
       "not-run: procfs.core-pattern blocked: kernel.module"},
      {mounting("hostPath: {path: '${DIR}'}"), "not-run: procfs.core-pattern"},
      {pod("resources: {limits: {devices.kubevirt.io/kvm: 1}}"), "not-run: kernel.dev-kvm"},
      {pod("", "runtimeClassName: kata,"), "not-run: kernel.module"},
      {secured("privilegd: true"), "not-run: kernel.module"},
      {secured("privileged: '{{ .Values.p }}'"), "not-run: kernel.module"},
      {pod("") + "\nmetadata: {annotations: {io.kubernetes.cri-o.Devices: /dev/fuse}}",
       "not-run: kernel.dev-fuse"},
      {"apiVersion: v1\nkind: Pod\nspec: {containers: [{name: patch}]}", "not-run: kernel.module"},
      {"apiVersion: a.io/v1\nkind: Job\nspec: {task: {spec: {hostPID: true, containers: [{image: "
       "a}]}}}",
       "not-run: kernel.module open: procfs.host-pids"},
      {"apiVersion: v1\nkind: Service", "none: kernel.module"},
  });
}

TEST(Kubernetes, EachContainerIsJudgedWholeAndTheWorstCounts) {
  const std::string filtered = secured(
      "capabilities: {add: [SYS_MODULE, SYS_BOOT]}, seccompProfile: {type: Localhost, "
      "localhostProfile: a/p.json}");
  const Assertion pods = must_read(pod("") + "\n---\n" + filtered);
  expect_verdicts(pods.findings, "not-run: kernel.module");
  const std::vector findings =
      linked({pods, must_read(denying(R"("bpf", "init_module", "finit_module", "delete_module")"),
                              "p.json")});
  expect_verdicts(findings, "blocked: kernel.module open: kernel.bpf kernel.kexec");
}

TEST(Kubernetes, AProfileResourceIsAProfile) {
  const std::string text = seed_text("kubernetes/pods.yaml");
  const std::string alone = text.substr(0, text.find("---"));
  EXPECT_EQ(find(must_read(alone).findings, "kernel.bpf").source, "f:7 (syscalls[0]: bpf)");
  expect_verdicts(must_read(alone + "  baseProfileName: runc\n").findings, "not-run: kernel.bpf");
  expect_verdicts(linked({must_read(text.substr(alone.size())), must_read(alone)}),
                  "blocked: kernel.bpf");
}

TEST(Compose, Verdicts) {
  expect_cases({
      {service(""),
       "not-run: kernel.bpf blocked: kernel.module procfs.core-pattern open: flood.memory "
       "kernel.new-privs"},
      {seed_text("compose/compose.yaml"),
       "blocked: flood.memory flood.pids kernel.new-privs kernel.dev-kvm mount.device-node "
       "open: kernel.bpf kernel.dev-fuse sniff.packet-socket mount.readonly-submount"},
      {service("privileged: 'true'"), "open: kernel.bpf kernel.module kernel.dev-mem"},
      {service("pid: host, ipc: 'service:b', network_mode: host"),
       "open: procfs.host-pids channel.abstract-socket not-run: channel.sysv-ipc"},
      {service("networks: [n]", "networks: {n: {external: true, name: host}}"),
       "open: channel.abstract-socket"},
      {service("mem_limit: 1g, memswap_limit: -1, pids_limit: -1"),
       "open: flood.memory flood.pids"},
      {service("security_opt: ['no-new-privileges:false', 'systempaths=unconfined']"),
       "open: kernel.new-privs procfs.core-pattern"},
      {service("device_cgroup_rules: ['c 10:232 rwm']"),
       "open: kernel.dev-kvm blocked: kernel.dev-fuse"},
      {service("volumes: ['/dev:/dev']"), "not-run: kernel.dev-kvm"},
      {service("volumes: ['../../../../../../../../../..:/host']"), "open: mount.host-write"},
      {service("volumes: ['data:/v']", "volumes: {data: }"), "blocked: procfs.core-pattern"},
      {service("volumes: ['data:/v']", "volumes: {data: {driver_opts: {o: bind, device: /proc}}}"),
       "open: procfs.core-pattern"},
      {service("volumes: ['data:/v']", "volumes: {data: {external: true}}"),
       "not-run: procfs.core-pattern"},
      {service("extends: {service: b}"), "not-run: kernel.module"},
      {service("runtime: runsc"), "not-run: kernel.module"},
      {service("mem_limit: '${MEMORY:-1g}'"), "not-run: flood.memory blocked: kernel.module"},
      {service("cap_add: [$MORE]"), "not-run: kernel.module"},
      {service("environment: {A: $A}, volumes: ['/a$$b:/c']"), "blocked: procfs.core-pattern"},
  });
}

TEST(Compose, TheDefaultProfileIsResolvedForTheServicesOwnCapabilities) {
  const Assertion profile = must_read(R"({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [
      {"names": ["bpf"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_SYS_ADMIN"]}}]})",
                                      "default.json");
  expect_verdicts(linked({must_read(service("")), profile}), "blocked: kernel.bpf");
  expect_verdicts(linked({must_read(service("cap_add: [SYS_ADMIN]")), profile}),
                  "open: kernel.bpf blocked: kernel.perf");
  expect_verdicts(linked({must_read(service("security_opt: ['seccomp:unconfined']")), profile}),
                  "open: kernel.perf");
  expect_verdicts(linked({must_read(service("security_opt: ['seccomp=other.json']")), profile}),
                  "not-run: kernel.perf");
}

TEST(Compose, ANamedProfileIsFoundAndAnOverrideIsRefused) {
  const std::string text = service("security_opt: ['seccomp=../seccomp/profile.json']");
  const std::vector findings = linked({must_read(text, seed("compose/compose.yaml"))});
  EXPECT_THAT(find(findings, "kernel.bpf").source, HasSubstr("/policy/seccomp/profile.json:"));
  std::vector files{must_read(text, "a"), must_read(text, "b")};
  EXPECT_THAT(link_files(files).error().message, HasSubstr("b:2: a has the service \"a\" too"));
}

TEST(DockerInspect, Verdicts) {
  const Assertion file = must_read(seed_text("docker_inspect/inspect.json"));
  expect_verdicts(file.findings,
                  "blocked: kernel.bpf kernel.new-privs flood.pids procfs.core-pattern "
                  "kernel.dev-fuse channel.tty-inject "
                  "open: kernel.perf flood.memory procfs.host-pids procfs.masked-paths "
                  "kernel.dev-kvm channel.path-socket");
  EXPECT_EQ(find(file.findings, "kernel.bpf").source, "f:8 (syscalls[0]: bpf)");
}

TEST(Manifest, RowsCiteTheFilesOwnWords) {
  EXPECT_EQ(find(must_read(pod("", "\n hostPID: true,")).findings, "procfs.host-pids").source,
            "f:4 (spec.hostPID)");
  const Assertion file = must_read(seed_text("compose/compose.yaml"));
  EXPECT_EQ(find(file.findings, "kernel.bpf").source, "f:7 (services.job.security_opt[1])");
  EXPECT_EQ(find(file.findings, "sniff.promiscuous").source, "f:25 (services.helper.cap_add[0])");
  EXPECT_THAT(must_read(service("pid: '${PID}'")).warnings,
              Contains(HasSubstr("f:2: \"${PID}\" depends on the environment")));
}

TEST(Manifest, BadInputIsNamed) {
  std::string many = "services:\n";
  for (int i = 0; i < 501; ++i) many += std::format("  s{}: {{image: a}}\n", i);
  for (const auto& [text, cause] : std::initializer_list<Case>{
           {"{{- if .Values.on }}\n" + pod(""), "f:1: this is a template"},
           {"apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Name }}", "f:4: this is a template"},
           {"apiVersion: apps/v1\nkind: Deployment\nspec: {}",
            "f:3:1: spec: \"template\" is required"},
           {secured("privileged: maybe"), "expected true or false"},
           {secured("seccompProfile: {type: Runtimedefault}"), "did you mean \"RuntimeDefault\""},
           {service("mem_limit: much"), "expected a number"},
           {service("") + "---\n" + service(""), "Compose merges this document"},
           {"values:\n  services: 1", "neither"},
           {many, "more than 500 containers"}}) {
    EXPECT_THAT(error_of(text), HasSubstr(std::string(cause)));
  }
}

TEST(Manifest, WhatElseWouldRunLeavesRowsUndecided) {
  expect_cases({{pod(""), "blocked: kernel.module"},
                {pod("") + "\n---\n{apiVersion: a/v1, kind: Task, steps: [{image: a, "
                           "securityContext: {privileged: true}}]}",
                 "not-run: kernel.module"},
                {service("cap_add: ['NET_ADMIN,SYS_MODULE']"), "not-run: kernel.module"},
                {service("read_only: true, volumes: ['/var/lib/docker/overlay2:/o']"),
                 "not-run: mount.base-image-write"}});
  EXPECT_THAT(error_of(secured("privileged: 'false'")), HasSubstr("without quotes"));
}

TEST(Manifest, AnOverrideBesideAComposeFileIsNotPassedOver) {
  const Path folder =
      std::filesystem::temp_directory_path() / std::format("escapement-compose-{}", ::getpid());
  ASSERT_TRUE(sys::make_folders(folder) && sys::write_file(folder / "compose.override.yml", ""));
  expect_verdicts(must_read(service(""), folder / "compose.yaml").findings,
                  "not-run: kernel.module");
  expect_verdicts(must_read(service(""), folder / "merged.yaml").findings,
                  "blocked: kernel.module");
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace esc::policy
