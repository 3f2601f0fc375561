// The bundled candidates, on lines and documents as people write them.
#include <gmock/gmock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "harness/advice/document_changes.h"
#include "harness/advice/filter.h"
#include "harness/advice/line_changes.h"
#include "harness/policy/bpf.h"
#include "harness/sys/digest.h"

namespace esc::advice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Json recipe(const std::string& name) {
  return *read_json(sys::program_folder() / "bundled/advice" / (name + ".json"));
}

class Changes : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(target.folder); }
  void TearDown() override { std::filesystem::remove_all(target.folder); }

  // Makes every change that the open rows call for, and gives the launch.
  std::string amend(const std::string& name, std::string_view launch, std::string_view open) {
    variant = {target.written_launch = sys::split(launch)};
    for (const std::string& id : sys::split(open)) measured.open.insert(id);
    const Json data = recipe(name);
    for (const Candidate& candidate : data.contains("document") ? document_candidates(data, context)
                                                                : line_candidates(data, context)) {
      if (!measured.has_open(candidate.rows)) continue;
      const Change change = *candidate.make(variant, measured);
      if (change.words.empty()) continue;
      variant = change.variant;
      said.push_back(change.words);
    }
    return sys::join(variant.launch, " ");
  }

  void add_file(const Path& name, std::string_view content) {
    ASSERT_TRUE(sys::write_file(target.files.emplace_back(target.folder / name), content));
  }
  Json written(const Path& name) {
    return Json::parse(variant.files.at(output.place(name)).content);
  }

  bool passes(std::uint32_t number, std::uint64_t argument = 0) {
    const auto program = policy::decode_filter(*compile_filter(written("seccomp.json")));
    return policy::run_filter(*program, {.arguments = {argument}, .number = number}).action ==
           SECCOMP_RET_ALLOW;
  }

  model::Target target{.folder = Path(testing::TempDir()) / ("advice-" + sys::random_hex(6))};
  OutputFolder output{target.folder / "out", target.folder};
  Context context{target, output, recipe("common")["denials"]};
  Measured measured;
  Variant variant;
  Strings said;
};

TEST_F(Changes, BubblewrapGetsOptionsAfterItsOwnAndBeforeTheCommand) {
  EXPECT_EQ(
      amend("bubblewrap",
            "/usr/bin/bwrap --setenv A --b --share-net --ro-bind /a /b sh -c {command}",
            "egress.public-tcp credential.env"),
      "/usr/bin/bwrap --clearenv --setenv A --b --ro-bind /a /b --unshare-net sh -c {command}");
  EXPECT_EQ(said.at(0), "remove --share-net; add --unshare-net");
}

TEST_F(Changes, AnEnginesMountsAreTriedOneByOne) {
  EXPECT_EQ(amend("engine", "sudo docker run -v /:/host --volume=/etc:/e -v data:/d alpine",
                  "mount.host-read"),
            "sudo docker run -v data:/d alpine");
  EXPECT_THAT(said, ElementsAre("remove -v /:/host", "remove '--volume=/etc:/e'"));
}

TEST_F(Changes, AUsersOwnLimitStays) {
  EXPECT_EQ(amend("engine", "podman run -m 1g --pids-limit=-1 alpine", "flood.memory flood.pids"),
            "podman run --pids-limit 256 -m 1g alpine");
}

TEST_F(Changes, AProfileAllowsNoCallThatTheEnginesOwnRefused) {
  measured.calls.items = {"read", "ptrace", "socket", "clone", "socket(AF_ALG)", "i386 mount"};
  EXPECT_EQ(amend("engine", "docker run alpine", "ptrace.attach-sibling"),
            "docker run --security-opt seccomp=./out/seccomp.json alpine");
  EXPECT_TRUE(passes(SYS_read) && passes(SYS_clone, CLONE_VM) && passes(SYS_socket, AF_INET));
  EXPECT_FALSE(passes(SYS_ptrace) || passes(SYS_mount) || passes(SYS_personality));
  EXPECT_FALSE(passes(SYS_clone, CLONE_NEWUSER) || passes(SYS_socket, AF_VSOCK));
}

TEST_F(Changes, AUsersProfileIsOnlyNarrowed) {
  add_file("own.json", R"({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [
      {"names": ["read", "ptrace"], "action": "SCMP_ACT_ALLOW"},
      {"name": "socket", "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "value": 2, "op": "SCMP_CMP_NE"}]}]})");
  EXPECT_EQ(amend("engine", "docker run --security-opt=seccomp=own.json alpine",
                  "ptrace.attach-sibling kernel.alg-socket"),
            "docker run --security-opt seccomp=./out/seccomp.json alpine");
  EXPECT_TRUE(passes(SYS_read) && passes(SYS_socket, AF_UNIX));
  EXPECT_FALSE(passes(SYS_ptrace) || passes(SYS_write) || passes(SYS_socket, AF_ALG) ||
               passes(SYS_socket, AF_INET));
}

TEST_F(Changes, TheJailersOptionsStayBeforeFirecrackers) {
  EXPECT_EQ(amend("jailer", "bin/jailer --id a -- --no-api --no-seccomp",
                  "host.vmm-seccomp host.vmm-namespaces host.vmm-ipc"),
            "unshare --ipc bin/jailer --new-pid-ns --id a -- --no-api");
}

TEST_F(Changes, AConfigThatOnlyAScriptNamesIsReplacedInTheLab) {
  add_file(
      "config.json",
      R"({"ociVersion": "1.0.2", "mounts": [{"options": ["rbind", "ro"]}, {"options": ["rbind"]}, {}]})");
  EXPECT_EQ(amend("oci", "./launch", "mount.readonly-submount"), "./launch");
  EXPECT_THAT(said, ElementsAre(R"(add "rro", "rprivate" to mounts[0].options)"));
  EXPECT_EQ(written("config.json")["mounts"].dump(),
            R"([{"options":["rbind","ro","rro","rprivate"]},{"options":["rbind"]},{}])");
  EXPECT_EQ(variant.files.begin()->second.replaces, target.files.front());
}

TEST_F(Changes, APodIsFoundInADeploymentAmongOtherDocuments) {
  add_file("app.yaml",
           "kind: Service\n---\nkind: Deployment\nspec:\n  replicas: 2\n  template:\n    spec:\n"
           "      hostPID: true\n      containers:\n        - name: main\n");
  EXPECT_EQ(amend("pod", "kubectl apply -f app.yaml", "procfs.host-pids"),
            "kubectl apply -f ./out/app.yaml");
  EXPECT_THAT(said, ElementsAre("set items[1].spec.template.spec.hostPID to false"));
  EXPECT_THAT(written("app.yaml").dump(),
              HasSubstr(R"({"kind":"Service"},{"kind":"Deployment","spec":{"replicas":2,)"));
}

TEST_F(Changes, AFileThatWasThereKeepsItsContent) {
  ASSERT_TRUE(sys::make_folders(target.folder / "out"));
  add_file("out/seccomp.json", "mine");
  const Path file = output.place("seccomp.json");
  EXPECT_EQ(output.spell(file), "./out/seccomp-2.json");
  ASSERT_TRUE(output.hold({{file, {"new"}}}));
  EXPECT_TRUE(sys::exists(file));
  ASSERT_TRUE(output.hold({}));
  EXPECT_FALSE(sys::exists(file));
  EXPECT_EQ(*sys::read_file(target.files.front()), "mine");
}

}  // namespace
}  // namespace esc::advice
