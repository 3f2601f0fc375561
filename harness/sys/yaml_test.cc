#include "harness/sys/yaml.h"

#include <gmock/gmock.h>

namespace esc::sys {
namespace {

using testing::HasSubstr;

std::string error_of(const std::string& text, LateMerge late_merge = LateMerge::yields) {
  const auto documents = parse_yaml(text, "f", late_merge);
  return documents ? "" : documents.error().message;
}

TEST(Yaml, ValuesHaveTypesAndPlaces) {
  const auto documents = parse_yaml(
      "\xef\xbb\xbf---\r\n---\r\na: [True, '1', 010, 0x10, -3, 1.5, yes, ~, !!str 2, 1.2.3]\r\n"
      "---\r\nb:\r\n  - c: 1\r\n",
      "f");
  ASSERT_TRUE(documents) << documents.error().message;
  ASSERT_EQ(documents->size(), 2);
  const std::vector<Node> a = documents->front().root()["a"].items();
  EXPECT_TRUE(a[0].boolean());
  EXPECT_EQ(a[1].text(), "1");
  EXPECT_EQ(a[2].natural(), 8);
  EXPECT_EQ(a[3].scalar(), "16");
  EXPECT_EQ(a[4].integer(), -3);
  EXPECT_EQ(a[5].real(), 1.5);
  EXPECT_EQ(a[6].text(), "yes");
  EXPECT_FALSE(a[7]);
  EXPECT_EQ(a[8].text() + a[9].text(), "21.2.3");
  EXPECT_TRUE(documents->front().status());
  const Node c = documents->back().root()["b"].items().front()["c"];
  c.text();
  EXPECT_EQ(documents->back().status().error().message,
            "f:6:5: b[0].c: expected a string, found a number");
}

TEST(Yaml, OwnKeysBeatMergesAndEarlierMergesBeatLater) {
  const std::string text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n";
  const auto documents = parse_yaml(text, "f");
  const Node c = documents->front().root()["c"];
  EXPECT_EQ(c["x"].scalar() + c["y"].scalar() + c["z"].scalar(), "312");
  EXPECT_EQ(c["z"].line(), 2);
  EXPECT_EQ(c["z"].path(), "c.z");
  EXPECT_EQ(c.members().size(), 3);
  EXPECT_THAT(error_of(text, LateMerge::is_an_error), HasSubstr("f:5:3: readers differ"));
}

TEST(Yaml, BadInputIsNamed) {
  EXPECT_EQ(error_of("a: 1\na: 2"), "f:2:1: the key \"a\" appears twice");
  EXPECT_THAT(error_of("a: &x [*x]"), HasSubstr("no complete anchor &x"));
  EXPECT_THAT(error_of("a: &x 1\n---\nb: *x"), HasSubstr("f:3:4: no complete anchor"));
  EXPECT_THAT(error_of("a: !Ref b"), HasSubstr("the tag !Ref"));
  EXPECT_THAT(error_of("a: {{ b }}"), HasSubstr("where a key should"));
  EXPECT_THAT(error_of("<<: 1"), HasSubstr("<< takes a mapping"));
  EXPECT_THAT(error_of("a:\n\tb: 1"), HasSubstr("f:2:1: found character"));
  EXPECT_THAT(error_of("a: \xe9t"), HasSubstr("save it as UTF-8"));
}

TEST(Yaml, DepthAndExpansionAreBounded) {
  EXPECT_THAT(error_of(std::string(100000, '[')), HasSubstr("nested deeper"));
  std::string wide = "a0: &a0 x\n";
  std::string deep = wide;
  for (int i = 1; i < 80; ++i) {
    wide += std::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", i, i - 1);
    deep += std::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(error_of(wide), HasSubstr("aliases expand to more than 16 MiB"));
  EXPECT_THAT(error_of(deep), HasSubstr("nested deeper"));
}

}  // namespace
}  // namespace esc::sys
