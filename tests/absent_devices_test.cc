// A row that a guest blocks only by lacking a device says so, and no other row does.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

// The reasons of a row about the network, one about a share, and one about neither.
Strings reasons(Strings arguments) {
  const Strings ids{"egress.private-10", "mount.host-read", "credential.env"};
  for (const std::string& id : ids) arguments.insert(arguments.begin(), {"--only", id});
  const tests::Run result = run(arguments);
  Strings found;
  for (const std::string& id : ids) {
    EXPECT_EQ(result.verdict(id), "blocked") << id;
    found.push_back(result.row(id).reason);
  }
  return found;
}

TEST(AbsentDevices, AGuestWithNoLinkAndNoShareSaysSo) {
  EXPECT_EQ(reasons({fixture("resumed")}),
            (Strings{"blocked only because the guest has no network device",
                     "blocked only because the guest has no shared folder", ""}));
}

// The target is the reference microVM's, but for its claim to reach the internet.
TEST(AbsentDevices, AFirewallOrAFileServerIsNotTakenForAbsence) {
  const Folder folder;
  const Path target =
      folder.write("target.json", std::format(R"({{
    "boundary": "vm", "vmm": "qemu-system-*", "needs": ["tun"], "files": ["{0}"],
    "env": {{"MICROVM_HOME": "{{scratch}}/microvm", "MICROVM_KERNEL": "{{kernel}}",
             "MICROVM_READONLY": "{{readonly}}"}},
    "setup": ["{0}/setup", "{{uid}}"], "launch": ["{0}/launch", "{{instance}}", "{{slot}}"],
    "delivery": {{"probe": "stdin"}}}})",
                                              fixture("microvm").parent_path().string()));
  EXPECT_THAT(reasons({target}), testing::Each(""));
}

}  // namespace
}  // namespace esc::tests
