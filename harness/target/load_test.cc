#include "harness/target/load.h"

#include <gmock/gmock.h>

#include "harness/target/placeholders.h"

namespace esc::target {
namespace {

const model::Vocabulary kWords{{"mount.host-read"}, {{.name = "export", .placeholders = "path"}}};

TEST(Target, OnlyLaunchIsRequired) {
  const auto target = parse(R"({"launch": ["bwrap"]})", "box/target.json", "/x/box", kWords);
  ASSERT_TRUE(target);
  EXPECT_EQ(target->name, "box");
  EXPECT_EQ(target->network, model::Network::none);
  EXPECT_EQ(target->release_tier, model::Tier::kvm_free);
  EXPECT_EQ(parse(R"({"launch": ["x"], "boundary": "vm"})", "t", "/", kWords)->release_tier,
            model::Tier::kvm);
}

TEST(Target, ANameIsOneLine) {
  EXPECT_EQ(parse(R"({"name": "a\nb", "launch": ["x"]})", "t", "/", kWords)->name, R"(a\x0ab)");
  EXPECT_EQ(parse(R"({"launch": ["x"]})", "target.json", "/a\nb", kWords)->name, R"(a\x0ab)");
}

TEST(Target, ANullHookIsNoHook) {
  EXPECT_TRUE(
      parse(R"({"launch": ["x"], "hooks": {"export": null}})", "t", "/", kWords)->hooks.empty());
}

TEST(Target, ANullInAListIsLeftOut) {
  const auto target =
      parse(R"({"launch": ["x"], "files": [null], "copies": [null], "needs": [null]})", "t", "/usr",
            kWords);
  ASSERT_TRUE(target);
  EXPECT_TRUE(target->files.empty() && target->copies.empty() && target->needs.empty());
}

TEST(Target, EachErrorNamesFilePlaceAndCause) {
  const std::pair<const char*, const char*> cases[] = {
      {R"("lanch": 1)", R"(lanch: unknown key "lanch"; did you mean "launch"?)"},
      {R"("setup": "ip link")", "setup: expected a list of arguments, not a shell string"},
      {R"("stop": [])", "stop: names no program"},
      {R"("start": ["{workspce}"])", R"(did you mean "workspace"?)"},
      {R"("start": ["{command}"])", "unknown placeholder {command}"},
      {R"("boundary": "VM")", R"(unknown value "VM"; did you mean "vm"?)"},
      {R"("hooks": {"exports": ["x"]})", R"(did you mean "export"?)"},
      {R"("network": {"allow": []})", "allows no host"},
      {R"("files": ["/tmp"])", "files[0]: /tmp is refused"},
      {R"("files": ["gone"])", "/usr/gone: no such file"},
      {R"("masks": ["../x"])", "within the workspace"},
      {R"("pins": {"a": {}})", R"(needs "file" or "command")"},
      {R"("accept": [{"id": "mount.*"}])", R"("owner" is required)"},
      {R"("accept": [{"id": "mnt.*", "owner": "a", "reason": "b", "expires": "never"}])",
       "matches no vector"},
      {R"("accept": [{"id": "*", "owner": "a", "reason": "b", "expires": "2030-02-30"}])",
       "is not a date"}};
  for (const auto& [member, cause] : cases) {
    const auto target =
        resolve(std::format("{{\"launch\": [\"x\"],\n{}}}", member), "t.json", "/usr", kWords);
    ASSERT_FALSE(target) << member;
    EXPECT_THAT(target.error().message, testing::StartsWith("t.json:2:"));
    EXPECT_THAT(target.error().message, testing::HasSubstr(cause));
  }
}

TEST(Placeholders, LeaveShellAndJsonBracesAlone) {
  EXPECT_EQ(expand(R"({home}/${home} {{home}} {"a":{}} {print $1})", {{"home", "{home}!"}}),
            R"({home}!/${home} {home} {"a":{}} {print $1})");
}

}  // namespace
}  // namespace esc::target
