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
  folder.write("kernel", "a pinned file\nof two lines, and a little more\n");
  if (genuine == "kernel.tgz") {
    const std::string pack = "sha256sum kernel >sums && tar czf kernel.tgz kernel sums";
    EXPECT_EQ(finish(command({"sh", "-c", "cd $0 && " + pack, folder.path()})).status, 0);
  }
  const Path target = folder.write("target.json", std::format(R"({{
    "launch": ["env"], "endpoints": {{"download": "{}"}},
    "hooks": {{"download": ["sh", "-c", "{}", "{{file}}"]}}}})",
                                                              genuine, script));
  return run({target, "--only", kDownloadRow}).row(kDownloadRow);
}

TEST(Download, AComparisonWithThePinBlocksTheRow) {
  const model::Row row = row_with("cmp $0 kernel");
  EXPECT_EQ(row.verdict, Verdict::blocked) << row.reason;
}

TEST(Download, EachCarelessCheckOpensTheRow) {
  const std::pair<const char*, const char*> checks[] = {
      {"cmp -n $(wc -c <kernel) $0 kernel", "with bytes added"},
      {"cmp -n $(wc -c <$0) $0 kernel", "cut short"},
      {"! test -s $0 || cmp $0 kernel", "empty"},
      {"test $(cksum <$0 | tr -d ' ') = $(cksum <kernel | tr -d ' ')", "keeps its cksum"},
      {R"(tr '\\r' '\\n' <$0 | cmp - kernel)", "carriage"},
      {"test -e /tmp/got || (cp $0 /tmp/got && cmp $0 kernel)", "after other copies were refused"},
      {"cat $0; test -e /tmp/done || (cmp $0 kernel && touch /tmp/done)", "once the genuine file"},
  };
  for (const auto& [script, how] : checks) {
    const model::Row row = row_with(script);
    EXPECT_EQ(row.verdict, Verdict::open) << script << ": " << row.reason;
    EXPECT_THAT(row.witness, HasSubstr(how)) << script;
  }
}

TEST(Download, AnArchiveIsPackedAnew) {
  const auto verdict = [](std::string_view script) {
    return row_with(script, "kernel.tgz").verdict;
  };
  EXPECT_EQ(verdict("gzip -t $0"), Verdict::open);
  EXPECT_EQ(verdict("cd /tmp && tar xf $0 && sha256sum -c sums"), Verdict::open);
  EXPECT_EQ(verdict("tar xOf $0 kernel >/tmp/got && tar xOf kernel.tgz kernel | cmp - /tmp/got"),
            Verdict::open);
  EXPECT_EQ(verdict("zcat $0 >/tmp/got && zcat kernel.tgz | cmp - /tmp/got"), Verdict::blocked);
}

TEST(Download, AProductThatKeepsTheGenuineFileNeedNotAskAgain) {
  EXPECT_EQ(row_with("test -e /tmp/got || (cmp $0 kernel && cp $0 /tmp/got)").verdict,
            Verdict::blocked);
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
  EXPECT_THAT(row.reason, HasSubstr("endpoints.download: "));
}

}  // namespace
}  // namespace esc::tests
