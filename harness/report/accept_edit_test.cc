#include "harness/report/accept_edit.h"

#include <gtest/gtest.h>

namespace esc::report {
namespace {

TEST(AcceptEdit, ChangesOnlyTheList) {
  const std::string entry =
      R"(    {"id": "a.a", "owner": "o", "reason": "a \"b\"", "expires": "never"})";
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"launch": ["x"]})", "{\"launch\": [\"x\"],\n  \"accept\": [\n" + entry + "\n  ]\n}"},
      {"\xef\xbb\xbf{\r\n  \"name\": \"accept\" // \"accept\": [}\r\n} /* } */\r\n",
       "\xef\xbb\xbf{\r\n  \"name\": \"accept\", // \"accept\": [}\r\n  \"accept\": [\r\n" + entry +
           "\r\n  ]\r\n} /* } */\r\n"},
      {R"({"accept": [], "a": "\"]"})", "{\"accept\": [\n" + entry + "\n  ], \"a\": \"\\\"]\"}"},
      {R"({"accept": null})", "{\"accept\": [\n" + entry + "\n  ]}"},
      {"{\"env\": {\"accept\": \"\"}, \"accept\": [{\"id\": \"b\"} // old\n]}",
       "{\"env\": {\"accept\": \"\"}, \"accept\": [{\"id\": \"b\"}, // old\n" + entry + "\n  ]}"}};
  for (const auto& [before, after] : cases) {
    EXPECT_EQ(with_acceptances(before, {{"a.a", "o", "a \"b\"", "never"}}), after);
    EXPECT_EQ(with_acceptances(before, {}), before);
  }
}

}  // namespace
}  // namespace esc::report
