#include "harness/report/formats.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/gate/test_reports.h"
#include "harness/report/accept_edit.h"
#include "harness/report/brief.h"
#include "harness/report/read.h"
#include "harness/report/screen.h"
#include "harness/report/seal.h"
#include "harness/sys/process.h"

namespace esc::report {
namespace {

using testing::HasSubstr;
using namespace gate::samples;
using model::Report;
using model::Verdict;

const Path kSource = SOURCE_FOLDER;

Report varied() {
  Report report = report_of({blocked("mount.a"), accepted("mount.b", "2031-01-01"),
                             row("mount.c", Verdict::open), row("egress.a", Verdict::error),
                             row("egress.b", Verdict::not_applicable), deferred("egress.c")});
  report.rows[0].record = "denied";
  report.rows[2].severity = model::Severity::critical;
  report.rows[2].source = "box/my filter.json:12 (allow)";
  report.rows[3].reason = "the launcher said:\nno such option";
  return report;
}

// Every text holds escape codes, markup of each format, invalid UTF-8 and a long word.
Report hostile() {
  const std::string bad =
      std::string("\x1b[2J\xff\xc3\0\r\xe2\x80\xae", 11) +
      "</dd></script><img src=x>\"' ]]> &#27; |cell| [a](http://b) `c`\n::error::x ##[error]x " +
      std::string(150, 'w');
  Report report = varied();
  report.target = report.target_file = report.release = report.created = bad;
  report.problems = report.warnings = report.only = {bad};
  report.pins[bad] = {bad, bad};
  report.command = report.grants = {bad};
  report.claims[bad] = {bad, bad};
  report.exposure = {{bad, {{bad}}}, {"ports", {.unmeasured = bad}}};
  for (model::Row& each : report.rows) {
    each.id = bad + each.id;
    each.record = each.attempt = each.refusal = each.control = each.witness = each.reason = bad;
    each.unproven = each.fix = each.source = each.disagreement = bad;
    if (each.accepted) each.accepted = {"*", bad, bad, "never"};
  }
  return report;
}

gate::Signoff signoff_of(const Report& report) {
  return gate::sign_off(
      {.release = report.release, .created = report.created, .catalogue_sha256 = "ca"},
      {{report.target_file, "5e", report}}, {"mount.a", "mount.z"});
}

// A report, a comparison and a sign-off.
Strings renderings(const Report& report, Format format) {
  const gate::Diff diff = gate::compare(report_of({blocked("mount.c"), blocked("mount.z")}), report,
                                        {{"kernel"}}, kToday);
  Strings texts{render(report, format, kToday), render(diff, format, kToday),
                render(signoff_of(report), format, kToday)};
  if (format == Format::table) texts.push_back(brief_table(report, kToday, false));
  return texts;
}

std::size_t occurrences(std::string_view text, std::string_view piece) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(piece, at)) != text.npos; ++at) ++count;
  return count;
}

// What the validator said, or nothing if it took the text.
std::string complaint(const Strings& validator, const std::string& text) {
  const auto ran = sys::run_tool({.argv = validator, .env = {"PATH=/usr/bin"}}, text);
  return ran ? "" : ran.error().message;
}

std::string schema_complaint(const Path& schema, const Strings& documents) {
  return complaint({"python3", kSource / "harness/report/testdata/validate.py", schema},
                   "[" + sys::join(documents, ",") + "]");
}

TEST(Json, ReadsBackWhatItWrote) {
  Report report = varied();
  report.shard = "2/3";
  report.only = {"*"};
  report.launch = {"env", "a\tb"};
  report.kvm = model::Kvm::nested;
  report.command = report.grants = {"a", "b"};
  report.claims = {{"network", {"host", "reached"}}, {"hooks", {"none"}}};
  report.exposure = {{"calls", {{"read"}}}, {"ports", {.unmeasured = "no link"}}};
  report.rows[0].unproven = "Much.";
  report.rows[1].accepted->file = "accept.json";
  gate::Signoff signoff = signoff_of(report);
  signoff.signer = "SHA256:a";
  signoff.next = {"escapement run"};
  signoff.files = {{"signoff.md", "5e"}};
  signoff.acceptance_files = {{"accept.json", "5e", "box", {*report.rows[1].accepted}}};
  EXPECT_EQ(schema_complaint(kSource / "reports/report.schema.json", {json(report, kToday)}), "");
  EXPECT_EQ(schema_complaint(kSource / "reports/signoff.schema.json", {json(signoff, kToday)}), "");
  EXPECT_TRUE(*parse_report(json(report, kToday), "r") == report);
  EXPECT_TRUE(*parse_signoff(json(signoff, kToday), "s") == signoff);
}

TEST(Json, OpensFilesOfFormatOne) {
  const Path folder = kSource / "harness/report/testdata";
  const auto report = load_report(folder / "report-1.json");
  ASSERT_TRUE(report) << report.error().message;
  EXPECT_TRUE(*report == varied());
  const std::string text = *sys::read_file(folder / "signoff-1.json");
  EXPECT_TRUE(is_sealed(text));
  const auto signoff = parse_signoff(text, "s");
  ASSERT_TRUE(signoff) << signoff.error().message;
  EXPECT_EQ(signoff->targets.at(0).merged.rows.at(0), varied().rows[0]);
  EXPECT_EQ(gate::exit_code(*signoff, kToday), model::Exit::fail);
}

TEST(Json, NamesWhatIsWrong) {
  const std::string head = R"({"format": 1, "target": "t", "rows": )";
  const std::string one = R"({"id": "a", "verdict": "open"})";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"format": 2, "rows": 5})", "r:1:2: format: format 2 is newer"},
           {R"({"launch": ["env"]})", "not a report"},
           {"[]", "not a report"},
           {json(signoff_of(varied()), kToday), "not a report"},
           {head + R"([{"id": "a", "verdict": "blockd"}]})", R"(did you mean "blocked")"},
           {head + R"([{"id": "a"}]})", R"(rows[0]: "verdict" is required)"},
           {head + "[null]}", "rows[0]: expected an object"},
           {std::format("{0}[{1},{1}]}}", head, one), "appears twice"}}) {
    const auto report = parse_report(text, "r");
    ASSERT_FALSE(report) << text;
    EXPECT_THAT(report.error().message, HasSubstr(cause));
  }
}

TEST(Seal, BreaksWhenAnyByteChanges) {
  const std::string text = json(signoff_of(report_of({})), kToday);
  ASSERT_TRUE(is_sealed(text));
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string changed = text;
    changed[at] ^= 1;
    EXPECT_FALSE(is_sealed(changed)) << at;
    EXPECT_FALSE(is_sealed(text.substr(0, at))) << at;
  }
}

TEST(Formats, HostileTextStaysText) {
  for (const std::string_view name : names(Format{})) {
    for (const std::string& text : renderings(hostile(), *sys::from_name<Format>(name))) {
      EXPECT_TRUE(printable_lines(text) == text) << name;
      EXPECT_TRUE(text.contains("x1b")) << name;
      if (name == "markdown" || name == "html") {
        EXPECT_FALSE(text.contains("<img")) << name;
        EXPECT_EQ(occurrences(text, "</script>"), name == "html" ? 1U : 0U);
      }
      if (name == "markdown") {
        for (const char* markup : {"|cell|", "[a]", " `c`", "http://", "\n::"}) {
          EXPECT_FALSE(text.contains(markup)) << markup;
        }
      }
    }
  }
}

TEST(Table, FitsTheScreen) {
  for (const std::string& text : renderings(hostile(), Format::table)) {
    EXPECT_THAT(text, HasSubstr("wwwwwwww"));
    for (const std::string& line : sys::split(text, "\n")) {
      EXPECT_LE(display_width(line), kScreenWidth) << line;
      // A CI runner would take such a line for a command.
      EXPECT_FALSE(sys::trim(line).starts_with("::")) << line;
      EXPECT_FALSE(line.contains("##[")) << line;
    }
  }
}

TEST(Table, PutsTheWorstFirstAndCountsEveryVerdict) {
  const std::string text = table(varied(), kToday, false);
  EXPECT_THAT(text, HasSubstr("mount.a"));
  EXPECT_LT(text.find("mount.c"), text.find("mount.b"));
  EXPECT_LT(text.find("mount.b"), text.find("mount.a"));
  for (const char* part :
       {"by platform, until 2031-01-01: no filter yet", "host record: denied", "Close it.", "EPERM",
        "box: 2 open (1 accepted), 1 blocked, 1 n-a, 1 not-run (1 deferred), 1 error\nFAIL"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  EXPECT_TRUE(table(varied(), kToday, true).contains("\x1b[32mblocked\x1b[0m"));
}

TEST(Table, PrintsASharedReasonOnce) {
  Report report = report_of({});
  for (const char* id : {"a.a", "a.b", "b.a", "c.a"}) {
    report.rows.emplace_back(row(id, Verdict::error)).reason = "the console said:\nkernel panic";
  }
  EXPECT_EQ(occurrences(table(report, kToday, false), "kernel panic"), 1U);
  report.rows.resize(1);
  report.problems = {report.rows[0].reason};
  EXPECT_EQ(occurrences(table(report, kToday, false), "kernel panic"), 1U);
}

TEST(BriefTable, NamesOnlyTheRowsThatNeedAttention) {
  Report report = varied();
  report.rows.push_back(accepted("mount.lapsed", "2001-01-01"));
  report.rows.push_back(row("egress.untried", Verdict::not_run));
  report.rows[0].disagreement = "the profile allows it";
  report.rows[0].id = "mount.disputed";
  report.rows.push_back(blocked("mount.sound"));
  const std::string text = brief_table(report, kToday, false);
  for (const char* part :
       {"critical  mount.c", "mount.b", "by platform, until 2031-01-01", "mount.lapsed",
        "EXPIRED on 2001-01-01", "egress.a", "no such option", "egress.untried",
        "mount.disputed: the profile allows it", "deferred   1 row", "\nFAIL: 2 rows"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  for (const char* id : {"mount.sound", "egress.b", "egress.c"})
    EXPECT_EQ(occurrences(text, id), 0U);
  const Strings lines = sys::split(text, "\n");
  EXPECT_EQ(sys::split(lines.at(1)), sys::split("class open blocked n-a not-run error"));
  EXPECT_EQ(sys::split(lines.at(2)), sys::split("mount 3 2 - - -"));
}

TEST(BriefTable, GroupsRowsByCauseWithTheWorstFirst) {
  Report report = report_of({});
  const auto add = [&](const char* id, model::Severity severity, const char* fix) {
    model::Row& added = report.rows.emplace_back(row(id, Verdict::open));
    added.severity = severity;
    added.fix = fix;
  };
  add("a.medium", model::Severity::medium, "Mask it.");
  add("a.low", model::Severity::low, "Drop it.");
  add("b.critical", model::Severity::critical, "Drop it.");
  for (const char* id : {"c.one", "d.two"})
    report.rows.emplace_back(row(id, Verdict::error)).reason = "kernel panic";
  report.problems = {"kernel panic"};
  const std::string text = brief_table(report, kToday, false);
  std::size_t at = 0;
  for (const char* part :
       {"Drop it.", "b.critical", "a.low", "Mask it.", "a.medium", "kernel panic", "c.one d.two"}) {
    EXPECT_EQ(occurrences(text, part), 1U) << part;
    EXPECT_LT(std::exchange(at, text.find(part)), text.find(part)) << part;
  }
}

TEST(Markdown, FitsAStepSummary) {
  Report report = report_of({});
  for (int i = 0; i < 500; ++i) {
    report.rows.emplace_back(row(std::format("a.{}", i), Verdict::open)).witness.assign(900, '*');
  }
  const std::string text = render(report, Format::markdown, kToday);
  EXPECT_LE(text.size(), kMaxMarkdownSize);
  EXPECT_TRUE(text.contains("Cut to fit"));
}

TEST(Formats, AnIncompleteComparisonSaysSoInEach) {
  const Report broken = report_of({row("a.a", Verdict::error)});
  const gate::Diff diff = gate::compare(broken, broken, {}, kToday);
  for (const std::string_view name : names(Format{})) {
    EXPECT_THAT(render(diff, *sys::from_name<Format>(name), kToday),
                HasSubstr("nothing was measured in the new report"));
  }
  EXPECT_THAT(table(diff, kToday, false), HasSubstr("INCOMPLETE: 0 regressions"));
  EXPECT_THAT(render(diff, Format::junit, kToday), HasSubstr(R"(failures="0" errors="3")"));
}

TEST(Junit, CountsEachOutcome) {
  Report report = varied();
  report.rows.push_back(row("egress.d", Verdict::not_run));
  EXPECT_THAT(render(report, Format::junit, kToday),
              HasSubstr(R"(tests="7" failures="1" errors="2" skipped="3" time="0.250")"));
  EXPECT_THAT(render(report_of({}), Format::junit, kToday), HasSubstr(R"(errors="1")"));
}

TEST(Sarif, HoldsOnlyProblems) {
  const auto results =
      nlohmann::json::parse(render(varied(), Format::sarif, kToday))["runs"][0]["results"];
  ASSERT_EQ(results.size(), 2U);
  EXPECT_EQ(results[0]["ruleId"], "mount.c");
  EXPECT_EQ(results[0]["locations"][0]["physicalLocation"].dump(),
            R"({"artifactLocation":{"uri":"box/my%20filter.json"},"region":{"startLine":12}})");
  EXPECT_EQ(results[1]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            "box/target.json");
}

TEST(Sarif, EveryRuleHasWhatGitHubDemands) {
  Report before = report_of({blocked("mount.c")});
  Report after = varied();
  before.exposure["calls"] = {};
  after.exposure["calls"] = {{"bpf"}};
  const auto rules =
      nlohmann::json::parse(render(gate::compare(before, after, {}, kToday), Format::sarif,
                                   kToday))["runs"][0]["tool"]["driver"]["rules"];
  ASSERT_EQ(rules.size(), 3U);
  for (const auto& rule : rules) {
    for (const char* key : {"shortDescription", "fullDescription", "help"})
      EXPECT_NE(rule.at(key).at("text"), "") << key;
  }
}

TEST(Formats, EachShowsEveryShift) {
  Report before = report_of({blocked("a.a")});
  Report after = before;
  before.exposure["calls"] = {{"old_call"}};
  after.exposure["calls"] = {{"newcall"}};
  after.grants = {"read /opt/cache"};
  const gate::Diff diff = gate::compare(before, after, {}, kToday);
  for (const std::string_view name : names(Format{})) {
    std::string text = render(diff, *sys::from_name<Format>(name), kToday);
    std::erase(text, '\\');
    for (const char* item : {"exposure.calls", "old_call", "newcall", "read /opt/cache"})
      EXPECT_TRUE(text.contains(item)) << name << " " << item;
  }
  EXPECT_THAT(render(diff, Format::junit, kToday), HasSubstr(R"(failures="1" errors="0")"));
}

TEST(Pages, PutWhatAnAuditorNeedsBeforeTheRows) {
  Report report = report_of({blocked("mount.a"), accepted("mount.z", "2031-01-01"),
                             row("mount.n", Verdict::not_applicable)});
  report.release = "1.0";
  report.rows[0].unproven = "One path is tried.";
  report.rows[1].severity = model::Severity::critical;
  report.command = {"bwrap", "--unshare-all"};
  report.claims["network"] = {"public", "the sandbox reached it"};
  report.grants = {"read /opt/cache"};
  report.exposure = {{"calls", {{"fanotify"}}}, {"ports", {.unmeasured = "no link"}}};
  gate::Signoff signoff = signoff_of(report);
  signoff.signer = "SHA256:abc";
  for (const Format format : {Format::markdown, Format::html}) {
    EXPECT_THAT(render(signoff, format, kToday), HasSubstr("What was tested"));
    EXPECT_LT(render(signoff, format, kToday).find("SHA256:abc"),
              render(signoff, format, kToday).find("What was tested"));
    for (const std::string& text :
         {render(report, format, kToday), render(signoff, format, kToday)}) {
      const std::size_t rows = text.find("Rows by class");
      ASSERT_NE(rows, text.npos);
      for (const char* part : {"1 open row accepted (1 critical)", "2030-01-15T10:00:00Z",
                               "bwrap --unshare-all", "sha256 7a", "the sandbox reached it",
                               "read /opt/cache", "2031-01-01", "no filter yet", "a stated reason"})
        EXPECT_LT(text.find(part), rows) << part;
      for (const char* part : {"One path is tried.", "fanotify", "NOT MEASURED: no link"})
        EXPECT_THAT(text, HasSubstr(part));
    }
  }
  EXPECT_FALSE(table(report, kToday, false).contains("fanotify"));
}

TEST(Table, NoTextStartsALineOfItsOwn) {
  for (const std::string& gap : {std::string("\n"), std::string(kScreenWidth, ' ')}) {
    Report report = varied();
    report.target = report.release = report.rows[0].id = "x" + gap + "PASS: forged";
    for (const std::string& text : renderings(report, Format::table)) {
      EXPECT_THAT(text, HasSubstr("forged"));
      EXPECT_FALSE(text.contains("\nPASS") || text.contains("\n  PASS")) << text;
    }
  }
}

TEST(InToto, CountsOnlyBlockedAsPassed) {
  Report report =
      report_of({blocked("a.a"), accepted("a.b", "never"), row("a.c", Verdict::not_applicable)});
  report.release = "1.0";
  const auto predicate = [&](const Strings& ids) {
    const auto signoff =
        gate::sign_off({.release = "1.0", .created = report.created, .catalogue_sha256 = "ca"},
                       {{"r", "", report}}, ids);
    return nlohmann::json::parse(in_toto(signoff, "5e", kToday))["predicate"];
  };
  EXPECT_EQ(predicate({})["result"], "WARNED");
  EXPECT_EQ(predicate({})["passedTests"].dump(), R"(["box/a.a"])");
  EXPECT_EQ(predicate({})["warnedTests"].dump(), R"(["box/a.b"])");
  EXPECT_EQ(predicate({"a.d"})["result"], "FAILED");
}

TEST(Schemas, DescribeReportsAndSignoffs) {
  const Strings texts = renderings(varied(), Format::json);
  EXPECT_EQ(schema_complaint(kSource / "reports/report.schema.json", {texts[0]}), "");
  EXPECT_EQ(schema_complaint(kSource / "reports/signoff.schema.json", {texts[2]}), "");
  EXPECT_NE(schema_complaint(kSource / "reports/report.schema.json", {texts[2]}), "");
}

TEST(Schemas, DescribeEveryBundledTarget) {
  Strings targets;
  for (const Path& file : std::filesystem::recursive_directory_iterator(kSource / "fixtures")) {
    if (file.filename() != "target.json" && file.parent_path().filename() != "templates") continue;
    targets.push_back(nlohmann::json::parse(*sys::read_file(file), nullptr, true, true).dump());
  }
  ASSERT_GE(targets.size(), 3U);
  const Path schema = kSource / "reports/target.schema.json";
  EXPECT_EQ(schema_complaint(schema, targets), "");
  EXPECT_THAT(schema_complaint(schema, {R"({"launch": "env"})"}), HasSubstr("['launch']"));
}

TEST(Schemas, DescribeAcceptances) {
  const Path schema = kSource / "reports/accept.schema.json";
  const std::string text = with_acceptances(acceptances_json("box"), {{"a.*", "o", "r", "never"}});
  EXPECT_EQ(schema_complaint(schema, {text}), "");
  EXPECT_NE(schema_complaint(schema, {R"({"accept": [{"id": "a.*"}]})"}), "");
}

TEST(Schemas, JunitAndSarifAreValid) {
  const char* named = std::getenv("ESCAPEMENT_SCHEMAS");
  if (named == nullptr) GTEST_SKIP() << "ESCAPEMENT_SCHEMAS names no folder of published schemas";
  const Path folder = std::filesystem::absolute(named);
  for (const std::string& text : renderings(hostile(), Format::junit)) {
    EXPECT_EQ(complaint({"xmllint", "--noout", "--schema", folder / "junit-10.xsd", "-"}, text),
              "");
  }
  EXPECT_EQ(schema_complaint(folder / "sarif-schema-2.1.0.codeql-action.json",
                             renderings(hostile(), Format::sarif)),
            "");
}

}  // namespace
}  // namespace esc::report
