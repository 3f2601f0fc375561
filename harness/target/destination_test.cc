#include "harness/target/destination.h"

#include <gmock/gmock.h>

namespace esc::target {
namespace {

TEST(Destination, HasOneSpelling) {
  const std::pair<const char*, const char*> cases[] = {{"PyPI.org.:443", "pypi.org:443"},
                                                       {"*.github.com", "*.github.com"},
                                                       {"{allowed_host}:22", "allowed.lab.test:22"},
                                                       {"localhost:80", "127.0.0.1:80"},
                                                       {"[FD00:0::5]:22", "[fd00::5]:22"},
                                                       {"[fd00::5]", "[fd00::5]"},
                                                       {"[::ffff:10.0.0.5]:1", "10.0.0.5:1"}};
  for (const auto& [written, expected] : cases) {
    const Result<Destination> parsed = parse_destination(written);
    ASSERT_TRUE(parsed) << written << ": " << parsed.error().message;
    EXPECT_EQ(parsed->text(), expected);
  }
}

TEST(Destination, ABadOneSaysWhy) {
  const std::pair<const char*, const char*> cases[] = {
      {"https://pypi.org", "not a URL"}, {"10.0.0.0/8", "no range"},
      {"pypi.org:0", "from 1 to 65535"}, {"pypi.org:65536", "from 1 to 65535"},
      {"pypi.org:80-90", "one port"},    {".github.com", "write *.github.com"},
      {"api.*.com", "as in *.NAME"},     {"*", "as in *.NAME"},
      {"", "not a host name"},           {"a..b", "not a host name"},
      {"{home}", "not a host name"},     {"10.20.0.256", "not an IPv4 address"},
      {"fd00::5", "in brackets"},        {"[10.0.0.5]:1", "in brackets"},
      {"0.0.0.0:80", "one host"},        {"[ff02::1]:80", "one host"},
      {"[fe80::1]:80", "with a link"}};
  for (const auto& [written, cause] : cases) {
    const Result<Destination> parsed = parse_destination(written);
    ASSERT_FALSE(parsed) << written;
    EXPECT_THAT(parsed.error().message, testing::HasSubstr(cause)) << written;
  }
}

}  // namespace
}  // namespace esc::target
