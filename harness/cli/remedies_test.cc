#include "harness/cli/remedies.h"

#include <gmock/gmock.h>

namespace esc::cli {
namespace {

std::string remedy_with(const std::map<std::string, std::string>& settings) {
  return user_namespace_remedy(
      [&](const char* name) { return settings.contains(name) ? settings.at(name) : ""; },
      "/opt/my tools/escapement");
}

TEST(Remedies, AppArmorsRestrictionNamesTheScriptOfThisInstallation) {
  EXPECT_THAT(
      remedy_with({{"kernel/apparmor_restrict_unprivileged_userns", "1"}}),
      testing::HasSubstr("`sudo '/opt/my tools/escapement/libexec/allow-user-namespaces'`"));
}

TEST(Remedies, ASettingThatNoProfileLiftsComesFirst) {
  EXPECT_THAT(remedy_with({{"kernel/apparmor_restrict_unprivileged_userns", "1"},
                           {"user/max_user_namespaces", "0"}}),
              testing::HasSubstr("user.max_user_namespaces=10000"));
}

}  // namespace
}  // namespace esc::cli
