#include "harness/sys/text.h"

#include <gtest/gtest.h>

namespace esc::sys {
namespace {

TEST(Printable, EscapesControlsAndInvalidBytesOnly) {
  EXPECT_EQ(printable("caf\xc3\xa9 \x1b[2J\n\xff\xc2\x9b\xe2\x80\xae"),
            "caf\xc3\xa9 \\x1b[2J\\x0a\\xff\\xc2\\x9b\\xe2\\x80\\xae");
}

TEST(ShellQuote, LeavesNothingForTheShellToActOn) {
  EXPECT_EQ(shell_quote({"/a/b", "", "it's $(x)"}), R"x(/a/b '' 'it'\''s $(x)')x");
}

TEST(Nearest, OffersOnlyANearWord) {
  EXPECT_EQ(nearest("netwrok", {"name", "network"}), "network");
  EXPECT_EQ(nearest("zzzzzz", {"name", "network"}), std::nullopt);
}

}  // namespace
}  // namespace esc::sys
