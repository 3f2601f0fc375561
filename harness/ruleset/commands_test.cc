#include "harness/ruleset/commands.h"

#include <gmock/gmock.h>
#include <format>

#include "harness/ruleset/statements.h"

namespace esc::ruleset {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// With single spaces.
Strings split(std::string_view ruleset) {
  Strings commands = split_into_commands(ruleset).value_or({});
  for (std::string& command : commands) command = sys::join(sys::split(command, " \n"), " ");
  return commands;
}

std::string ports(std::size_t count) {
  Strings list;
  for (std::size_t port = 1; port <= count; ++port) list.push_back(std::to_string(port));
  return sys::join(list, ", ");
}

TEST(Commands, DeclarationsComeBeforeElementsAndRules) {
  EXPECT_THAT(
      split(R"(flush ruleset
      define port = 22 # a comment with "a quote and a {
      table inet t {
        chain a { type filter hook forward priority 0; policy drop
          define port = 80
          tcp dport $port \
            log prefix "# $port; {" jump b
        }
        flags dormant
        map m { type mark : verdict; elements = { 1 : jump b,
                                                  2 : drop } }
        chain b { tcp dport { $port, 23 } accept; }
      })"),
      ElementsAre("flush ruleset", "table inet t { flags dormant }",
                  "add chain inet t a { type filter hook forward priority 0; policy drop; }",
                  "add map inet t m { type mark : verdict; }", "add chain inet t b { }",
                  "add element inet t m { 1 : jump b, 2 : drop }",
                  R"(add rule inet t a tcp dport 80 log prefix "# 80; {" jump b)",
                  "add rule inet t b tcp dport { 22, 23 } accept"));
}

TEST(Commands, ALongListBecomesANamedSet) {
  const std::string list = ports(kElementsPerCommand + 1);
  EXPECT_THAT(
      split(std::format("add rule t c tcp dport != {{ {} }} drop", list)),
      ElementsAre(StartsWith("add set t escapement_"), HasSubstr("{ 1, 2, "), HasSubstr("{ 501 }"),
                  StartsWith("add rule t c tcp dport != @escapement_")));
  EXPECT_THAT(
      split(std::format(R"({{"nftables": [{{"rule": {{"family": "ip", "table": "t", "expr": [
      {{"match": {{"left": {{"payload": {{"protocol": "tcp", "field": "dport"}}}},
                   "right": {{"set": [{}]}}}}}}]}}}}]}})",
                        list)),
      ElementsAre(HasSubstr("inet_service"), HasSubstr("[1,2,"), HasSubstr("[501]"),
                  HasSubstr(R"("right":"@escapement_)")));
}

TEST(Commands, TheElementsOfAJsonSetAreAddedApart) {
  EXPECT_THAT(
      split(std::format(
          R"({{"nftables": [{{"set": {{"family": "ip", "table": "t", "name": "s", "elem": [{}]}}}}]}})",
          ports(kElementsPerCommand + 1))),
      ElementsAre(R"({"set":{"family":"ip","name":"s","table":"t"}})", HasSubstr("499,500]"),
                  R"({"add":{"element":{"elem":[501],"family":"ip","name":"s","table":"t"}}})"));
}

TEST(Commands, VariablesExpandOnlySoFar) {
  std::string ruleset = std::format("define a = {}\n", std::string(1 << 20, 'x'));
  for (int i = 0; i < 65; ++i) ruleset += "define b = $a\n";
  EXPECT_FALSE(split_into_commands(ruleset));
}

TEST(Statements, ARuleInsideACommentIsFound) {
  EXPECT_FALSE(check_no_lost_rules("chain c {\n iifname \"a\" # xt_comment accept\n}"));
  EXPECT_FALSE(
      check_no_lost_rules("chain FORWARD {\n # match-set a dst counter packets 0 accept\n}"));
  EXPECT_TRUE(check_no_lost_rules("chain c {\n log prefix \"# xt_\" # counter packets 0 drop\n}"));
}

}  // namespace
}  // namespace esc::ruleset
