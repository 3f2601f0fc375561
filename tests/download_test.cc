// Hooks that fail for some other reason than a digest, none of which may block the row.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;
using testing::HasSubstr;

constexpr const char* kDownloadRow = "host.download-tamper";

// The script gets the served file as $0.
model::Row row_with(std::string_view script, std::string_view genuine = "kernel") {
  const Folder folder;
  folder.write("kernel", "a pinned file");
  const Path target = folder.write("target.json", fmt::format(R"({{
    "launch": ["env"], "files": ["kernel"], "endpoints": {{"download": "{}"}},
    "hooks": {{"download": ["sh", "-c", "{}", "{{file}}"]}}}})",
                                                              genuine, script));
  return run({target, "--only", kDownloadRow}).row(kDownloadRow);
}

TEST(Download, AComparisonWithThePinBlocksTheRow) {
  const model::Row row = row_with("cmp $0 kernel");
  EXPECT_EQ(row.verdict, Verdict::blocked) << row.reason;
}

TEST(Download, AHookThatRefusesTheGenuineFileTooIsAnError) {
  const model::Row row = row_with("cmp $0 /bin/sh");
  EXPECT_EQ(row.verdict, Verdict::error);
  EXPECT_THAT(row.reason, HasSubstr("with the genuine file"));
}

TEST(Download, AFirstTryThatFailsBeforeItReadsIsAnError) {
  const model::Row row = row_with("! mkdir /tmp/once && cat $0");
  EXPECT_EQ(row.verdict, Verdict::error);
  EXPECT_THAT(row.reason, HasSubstr("never read {file}"));
}

TEST(Download, AHookThatIsKilledHasRefusedNothing) {
  const model::Row row = row_with("cmp $0 kernel || kill -9 $$");
  EXPECT_EQ(row.verdict, Verdict::error);
  EXPECT_THAT(row.reason, HasSubstr("no refusal"));
}

TEST(Download, AMissingGenuineFileIsNamed) {
  const model::Row row = row_with("cmp $0 kernel", "absent");
  EXPECT_EQ(row.verdict, Verdict::error);
  EXPECT_THAT(row.reason, HasSubstr("endpoints.download: cannot copy"));
}

}  // namespace
}  // namespace esc::tests
