#include "harness/sys/document.h"

#include <gmock/gmock.h>

namespace esc::sys {
namespace {

using testing::HasSubstr;

std::string parse_error(const std::string& text) {
  const auto document = Document::parse(text, "f.json");
  return document ? "" : document.error().message;
}

TEST(Document, ReadsBomCrlfAndComments) {
  const auto document = Document::parse("\xef\xbb\xbf{\r\n// note\r\n\"a\": /* x */ [1]}\r\n", "f");
  ASSERT_TRUE(document);
  const Node item = document->root()["a"].items().at(0);
  EXPECT_EQ(item.natural(), 1U);
  EXPECT_EQ(item.line(), 3U);
}

TEST(Document, NamesFilePlaceAndCauseOfTheFirstWrongType) {
  const auto document = Document::parse("{\"a\": [\"x\",\n  7, true]}", "f.json");
  document->root()["a"].texts();
  EXPECT_EQ(document->status().error().message,
            "f.json:2:3: a[1]: expected a string, found a number");
}

TEST(Document, SuggestsTheNearestKey) {
  const auto document = Document::parse(R"({"lanuch": 1})", "f.json");
  document->root().allow_keys({"name", "launch"});
  EXPECT_THAT(document->status().error().message, HasSubstr("did you mean \"launch\"?"));
}

TEST(Document, RefusesBrokenText) {
  EXPECT_THAT(parse_error("{\n\"a\": 1,\n}"), HasSubstr("f.json:3:1: syntax error"));
  EXPECT_THAT(parse_error(R"({"a": 1, "a": 2})"), HasSubstr("1:10: the key \"a\" appears twice"));
  EXPECT_THAT(parse_error(std::string(100000, '[')), HasSubstr("nested deeper"));
  EXPECT_THAT(parse_error(std::string("{}\0junk", 7)), HasSubstr("NUL"));
  EXPECT_THAT(parse_error(" \n"), HasSubstr("empty"));
}

}  // namespace
}  // namespace esc::sys
