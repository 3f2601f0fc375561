#include "harness/lab/seal.h"

#include <gtest/gtest.h>

#include <functional>

#include "harness/lab/ids.h"

namespace esc::lab {
namespace {

Survey sealed() {
  return {.pid = 1,
          .mounts = {{"/", "tmpfs", true, "0:50"},
                     {"/usr", "ext4", false, "8:1"},
                     {"/proc", "proc", true, "0:51"}},
          .devices = {"null", "net/tun"},
          .descriptors = {0, 1, 2, 3, 4, 5}};
}

TEST(Seal, FindsEachBreach) {
  EXPECT_EQ(breaches(sealed(), false), Strings{});
  const std::pair<std::function<void(Survey&)>, std::string> cases[] = {
      {[](Survey& s) { s.pid = 7; }, "it has no pid namespace of its own"},
      {[](Survey& s) { s.live_interfaces = {"eth0"}; }, "it has the interface eth0"},
      {[](Survey& s) { s.routes = 1; }, "it has a route"},
      {[](Survey& s) { s.mounts[0].type = "ext4"; }, "its root is not its own"},
      {[](Survey& s) { s.mounts[1].writable = true; }, "/usr is writable"},
      {[](Survey& s) {
         s.mounts.push_back({"/x", "tmpfs", true, "0:9"});
       },
       "/x is writable"},
      {[](Survey& s) { s.devices.emplace_back("vsock"); }, "it has the device /dev/vsock"},
      {[](Survey& s) { s.descriptors.push_back(9); }, "it inherited descriptor 9"},
      {[](Survey& s) { s.environment = {"A=b"}; }, "it inherited an environment"},
      {[](Survey& s) { s.is_real_root = true; }, "lab root is real root"},
      {[](Survey& s) { s.unfiltered = true; }, "it may open vsock sockets"},
      {[](Survey& s) { s.has_terminal = true; }, "it has the caller's terminal"},
      {[](Survey& s) { s.has_keys = true; }, "it has the caller's keyring"}};
  for (const auto& [spoil, breach] : cases) {
    Survey survey = sealed();
    spoil(survey);
    EXPECT_EQ(breaches(survey, false), Strings{breach});
  }
}

TEST(Ids, RootTakesARangeThatBelongsToNobody) {
  EXPECT_EQ(unused_range("0 0 4294967295\n", 1), (IdRange{0x70010000, 65536}));
  EXPECT_EQ(unused_range("0 100000 65536\n", 1), (IdRange{32766, 32768}));
  EXPECT_EQ(unused_range("0 0 1\n", 1), std::nullopt);
}

TEST(Ids, AUserTakesOnlyTheirOwnSubordinateRange) {
  const char* table = "other:100000:65536\nme:200000:10\n77:300000:99999\n";
  EXPECT_EQ(subordinate_range(table, {"77", "me"}), (IdRange{300000, 65536}));
  EXPECT_EQ(subordinate_range(table, {"me"}), std::nullopt);
}

}  // namespace
}  // namespace esc::lab
