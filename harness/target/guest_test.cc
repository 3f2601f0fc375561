#include "harness/target/guest.h"

#include <gmock/gmock.h>

#include "harness/target/load.h"

namespace esc::target {
namespace {

using testing::HasSubstr;

TEST(Guest, APlaceholderIsEnoughToAskForOne) {
  const auto target = parse(R"({"launch": ["vmm", "{guest_kernel}"]})", "t", "/", {});
  ASSERT_TRUE(target && target->guest);
  EXPECT_EQ(target->boundary, model::Boundary::vm);
  EXPECT_EQ(target->release_tier, model::Tier::kvm);
  EXPECT_EQ(guest_values(*target->guest, {{"scratch", "/s"}, {"instance", "i"}}).at("guest_kernel"),
            "/s/i/kernel");
  EXPECT_FALSE(parse(R"({"launch": ["vmm", "{kernel}"]})", "t", "/", {})->guest);
}

TEST(Guest, EachErrorNamesItsKeyAndCause) {
  const std::pair<const char*, const char*> cases[] = {
      {R"("guest": {"adress": "x"})", R"(did you mean "address"?)"},
      {R"("guest": {"address": "10.0.0.2/30"})", "guest.address: give an address and its gateway"},
      {R"("guest": {"address": "10.0.0.2", "gateway": "10.0.0.1"})", "and its prefix"},
      {R"("guest": {"address6": "fd00::2/64", "gateway6": "10.0.0.1"})", "an IPv6 address"},
      {R"("guest": {"tap": "vm0"})", "guest.tap: expected a short name with {slot}"},
      {R"("guest": {"tap": "vm{slot}"})", R"(needs "address")"},
      {R"("guest": {"tap": "vm{slot}", "address": "10.0.0.2/30", "gateway": "10.0.0.1"})",
       "guest.gateway: needs {slot}"},
      {R"("guest": {"netns": "vm{slot}"})", R"(needs "tap")"},
      {R"("guest": {"folder": "{scratch}/../{instance}"})", "beneath {scratch}"},
      {R"("guest": {"folder": "{scratch}/same"})", "with {instance}"},
      {R"("guest": {"config": ["a/vm.json", "b/vm.json"]})", "already has a file of this name"},
      {R"("guest": {"config": ["initrd"]})", "already has a file of this name"},
      {R"("guest": {"modules": "m"})", R"(needs "kernel")"},
      {R"("guest": {"shares": {"a": "mnt"}})", "expected an absolute path"},
      {R"("guest": {}, "boundary": "process")", "boundary: is"},
      {R"("guest": {}, "delivery": {"probe": "stdin"})", "in its initramfs"},
      {R"("delivery": {"probe": "initramfs"})", R"(needs "guest")"}};
  for (const auto& [member, cause] : cases) {
    const auto target =
        parse(std::format("{{\"launch\": [\"x\"],\n{}}}", member), "t.json", "/", {});
    ASSERT_FALSE(target) << member;
    EXPECT_THAT(target.error().message, testing::StartsWith("t.json:2:"));
    EXPECT_THAT(target.error().message, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace esc::target
