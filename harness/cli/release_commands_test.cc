// diff, signoff, verify and init, as a user runs them.
#include <gmock/gmock.h>

#include <algorithm>

#include "harness/cli/dispatch.h"
#include "harness/cli/targeting.h"
#include "harness/gate/clock.h"
#include "harness/gate/test_reports.h"
#include "harness/report/json.h"
#include "harness/report/read.h"
#include "harness/report/signature.h"
#include "harness/report/templates.h"
#include "harness/sys/digest.h"
#include "harness/sys/process.h"
#include "harness/target/load.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

using testing::HasSubstr;
namespace fs = std::filesystem;
namespace samples = gate::samples;
using model::Exit;
using model::Verdict;

// Open with `env` as the launcher, once the launch names the share.
constexpr const char* kVector = "mount.readonly-write";

class Release : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(folder_);
    fs::current_path(folder_);
  }
  void TearDown() override {
    fs::current_path(origin_);
    fs::remove_all(folder_);
  }

  Exit run(const std::string& line) {
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const Exit exit = dispatch(sys::split(line));
    said = testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr();
    return exit;
  }

  static std::string read(const Path& file) { return sys::read_file(file).value_or(""); }
  static void write(const Path& file, const std::string& text) {
    ASSERT_TRUE(sys::write_file(file, text));
  }
  static void write(const Path& file, const model::Report& report) {
    write(file, report::json(report, gate::today()));
  }

  // A real run of one vector gives the pins and digests. The other rows are made up, so that these
  // tests need neither the vm lab nor a sandbox that blocks everything.
  void write_whole_report() {
    write("filter", "policy");
    write("image", "bytes");
    write("vendor.lock", "commit=abc\nother=1\n");
    write(
        "target.json",
        R"({"name": "t", "launch": ["env", "A={readonly}"], "files": ["filter"], "pins": {"image": {"file": "image"},
                             "upstream": {"file": "vendor.lock", "key": "commit"}}})");
    ASSERT_EQ(run(std::format("run target.json --release 1.0 --only {} --out first", kVector)),
              Exit::fail)
        << said;
    model::Report report = *report::load_report("first/report.json");
    report.only.clear();
    report.rows.clear();
    for (const std::string& id : vectors::vocabulary().ids)
      report.rows.push_back(samples::blocked(id));
    write("whole.json", report);
  }

  static void make_key(const std::string& name) {
    ASSERT_TRUE(sys::run_tool({.argv = {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name},
                               .env = {"PATH=/usr/bin"},
                               .folder = "."}));
    write(name + ".signers", "release@example.org " + read(name + ".pub"));
  }

  std::string said;

 private:
  Path origin_ = fs::current_path();
  Path folder_ = fs::temp_directory_path() / ("escapement-" + sys::random_hex(6));
};

TEST_F(Release, DiffShowsThePinBesideTheRow) {
  model::Report report = samples::report_of({samples::blocked("a.a")});
  write("old.json", report);
  report.rows[0].verdict = Verdict::open;
  report.pins["launcher"].version = "0.12.0";
  write("new.json", report);
  EXPECT_EQ(run("diff old.json new.json --out d"), Exit::fail);
  EXPECT_THAT(said, HasSubstr("0.8.0 (sha256 1a) -> 0.12.0"));
  EXPECT_THAT(said, HasSubstr("blocked -> open"));
  for (const char* kind : {"txt", "json", "md", "html", "junit.xml", "sarif"}) {
    EXPECT_THAT(read(std::format("d/diff.{}", kind)), HasSubstr("0.12.0")) << kind;
  }
  EXPECT_EQ(run("diff new.json old.json --expect-change launcher"), Exit::pass);
  EXPECT_EQ(run("diff new.json old.json --expect-change kernel"), Exit::fail);
  EXPECT_EQ(run("diff old.json absent.json"), Exit::bad_input);
  report.rows[0].verdict = Verdict::error;
  write("broken.json", report);
  EXPECT_EQ(run("diff broken.json broken.json"), Exit::incomplete);
}

TEST_F(Release, ASignoffHoldsUntilAByteChanges) {
  ASSERT_NO_FATAL_FAILURE(write_whole_report());
  make_key("key");
  make_key("stranger");
  ASSERT_EQ(run("signoff --release 1.0 --out s --key key whole.json"), Exit::pass) << said;
  const std::string verify = "verify s/signoff.json --allowed-signers key.signers";
  EXPECT_EQ(run(verify), Exit::pass) << said;
  EXPECT_TRUE(said.ends_with("holds; signed by release@example.org\n")) << said;
  EXPECT_EQ(run("verify s/signoff.json"), Exit::pass);
  EXPECT_TRUE(said.ends_with("holds; no signature was checked\n")) << said;
  EXPECT_EQ(run("verify s/signoff.json --allowed-signers stranger.signers"), Exit::fail);
  EXPECT_THAT(read("s/signoff.intoto.json"), HasSubstr(sys::sha256(read("s/signoff.json"))));

  for (const auto& [file, at] :
       std::map<std::string, std::string>{{"image", "bytes"},
                                          {"vendor.lock", "abc"},
                                          {"target.json", "env"},
                                          {"filter", "policy"},
                                          {"s/signoff.md", "PASS"},
                                          {"s/signoff.html", "PASS"},
                                          {"s/signoff.txt", "PASS"},
                                          {"s/signoff.junit.xml", "EPERM"},
                                          {"s/signoff.sarif", "escapement"},
                                          {"s/signoff.intoto.json", "PASSED"},
                                          {"s/signoff.intoto.json.sig", "U1NI"},
                                          {"s/signoff.json", "EPERM"},
                                          {"s/signoff.json.sig", "U1NI"}}) {
    const std::string before = read(file);
    std::string after = before;
    after.at(after.find(at)) ^= 1;
    write(file, after);
    EXPECT_EQ(run(verify), Exit::fail) << file;
    EXPECT_EQ(run("verify s/signoff.json"), Exit::fail) << file;
    fs::remove(file);
    EXPECT_NE(run("verify s/signoff.json"), Exit::pass) << file;
    write(file, before);
  }
  write("vendor.lock", "commit=abc\nother=2\n");
  fs::rename("target.json", "moved.json");
  EXPECT_EQ(run(verify), Exit::incomplete) << said;
  EXPECT_EQ(run(verify + " moved.json"), Exit::pass) << said;
  fs::remove("s/signoff.json.sig");
  EXPECT_EQ(run(verify + " moved.json"), Exit::fail);
}

TEST_F(Release, ARefusalIsWrittenButNotSigned) {
  ASSERT_NO_FATAL_FAILURE(write_whole_report());
  make_key("key");
  EXPECT_EQ(run("signoff --release 1.0 --out s --key absent whole.json"), Exit::bad_input);
  EXPECT_TRUE(fs::is_empty("s"));
  ASSERT_EQ(run("signoff --release 1.0 --out s --key key whole.json"), Exit::pass);
  model::Report partial = *report::load_report("whole.json");
  partial.rows.pop_back();
  write("partial.json", partial);
  EXPECT_EQ(run("signoff --release 1.0 --out s --key key partial.json"), Exit::incomplete);
  EXPECT_THAT(said, HasSubstr("in no report"));
  EXPECT_FALSE(sys::exists("s/signoff.json.sig"));
  EXPECT_EQ(run("verify s/signoff.json"), Exit::fail);
}

TEST_F(Release, TheSignerIsTheOneThatThePageNames) {
  ASSERT_NO_FATAL_FAILURE(write_whole_report());
  make_key("key");
  make_key("second");
  ASSERT_EQ(run("signoff --release 1.0 --out s --key key whole.json"), Exit::pass) << said;
  const std::string other_use = R"(commits@example.org namespaces="git" )" + read("key.pub");
  write("signers", other_use);
  EXPECT_EQ(run("verify s/signoff.json --allowed-signers signers"), Exit::fail);
  write("signers", other_use + read("second.signers") + read("key.signers"));
  EXPECT_EQ(run("verify s/signoff.json --allowed-signers signers"), Exit::pass) << said;
  EXPECT_TRUE(said.ends_with("signed by release@example.org\n")) << said;
  write("s/signoff.json.sig", *report::sign(read("s/signoff.json"), "second"));
  EXPECT_EQ(run("verify s/signoff.json --allowed-signers signers"), Exit::fail);
}

TEST_F(Release, AnEditedReportIsRefused) {
  ASSERT_NO_FATAL_FAILURE(write_whole_report());
  model::Report report = *report::load_report("whole.json");
  report.rows[0] = samples::row(report.rows[0].id, Verdict::open);
  const std::string text = report::json(report, gate::today());
  const auto refused = [&](const std::string& from, const std::string& to) {
    write("edited.json", std::string(text).replace(text.find(from), from.size(), to));
    return run("signoff --release 1.0 --format json edited.json") == Exit::fail;
  };
  EXPECT_TRUE(refused(R"("verdict": "open")", R"("verdict": "blocked")"));
  EXPECT_THAT(said, HasSubstr("its summary has 1 open, and its rows 0"));
  EXPECT_TRUE(refused(R"("severity": "high")", R"("severity": "low")"));
  EXPECT_THAT(said, HasSubstr("its bytes do not match"));
}

TEST_F(Release, AcceptancesInAFileNeedNoNewRun) {
  ASSERT_NO_FATAL_FAILURE(write_whole_report());
  model::Report report = *report::load_report("whole.json");
  *std::ranges::find(report.rows, kVector, &model::Row::id) = samples::row(kVector, Verdict::open);
  write("whole.json", report);
  const std::string target = read("target.json");
  const std::string signoff = "signoff --release 1.0 --out s whole.json --accept ";
  ASSERT_EQ(run("init --accept-from whole.json --accept draft.json --owner platform"), Exit::pass)
      << said;
  EXPECT_EQ(read("target.json"), target);
  EXPECT_EQ(run(std::format("run target.json --only {} --accept draft.json", kVector)), Exit::pass)
      << said;
  EXPECT_EQ(run(signoff + "draft.json"), Exit::fail);
  EXPECT_THAT(read("s/signoff.json"), HasSubstr("the reason that init wrote"));

  ASSERT_EQ(
      run("init --accept-from whole.json --accept accept.json --owner platform --reason known"),
      Exit::pass);
  ASSERT_EQ(run(signoff + "accept.json"), Exit::pass) << said;
  EXPECT_TRUE(said.ends_with("with 1 open row accepted (0 critical)\n")) << said;
  EXPECT_EQ(run("verify s/signoff.json"), Exit::pass) << said;
  fs::rename("accept.json", "moved.json");
  EXPECT_EQ(run("verify s/signoff.json"), Exit::incomplete);
  EXPECT_EQ(run("verify s/signoff.json --accept moved.json"), Exit::pass) << said;
  write("accept.json", read("moved.json") + "\n");
  EXPECT_EQ(run("verify s/signoff.json"), Exit::fail);
  write("accept.json", R"({"target": "u", "accept": []})");
  EXPECT_EQ(run(signoff + "accept.json"), Exit::bad_input);
}

TEST_F(Release, ARefusalForDeferredRowsNamesTheRunThatFillsThem) {
  ASSERT_NO_FATAL_FAILURE(write_whole_report());
  model::Report report = *report::load_report("whole.json");
  (report.rows[0] = samples::deferred(report.rows[0].id)).reason = "needs --lab vm";
  write("first/report.json", report);
  EXPECT_EQ(run("signoff --release 1.0 --out s first/report.json"), Exit::incomplete);
  EXPECT_THAT(
      said,
      HasSubstr(
          "    escapement run --release 1.0 --out first-vm --lab vm target.json\n"
          "    escapement signoff --release 1.0 --out s first/report.json first-vm/report.json\n"));
}

TEST_F(Release, AFailedCommandLeavesNoEarlierResult) {
  ASSERT_NO_FATAL_FAILURE(write_whole_report());
  for (const char* line : {"run absent.json --out=first", "run --out first --lab nowhere",
                           "assert absent.json --out first"}) {
    write("first/report.json", read("whole.json"));
    EXPECT_EQ(run(line), Exit::bad_input) << line;
    EXPECT_TRUE(fs::is_empty("first")) << line;
  }
  ASSERT_EQ(run("signoff --release 1.0 --out s whole.json"), Exit::pass);
  EXPECT_EQ(run("signoff --release 1.0 --out s absent.json"), Exit::bad_input);
  EXPECT_TRUE(fs::is_empty("s"));

  // A baseline there is kept, under another name.
  write("first/report.json", read("whole.json"));
  const std::string compare =
      std::format(" --only {} --baseline first/report.json --out first", kVector);
  EXPECT_EQ(run("run absent.json" + compare), Exit::bad_input);
  EXPECT_FALSE(sys::exists("first/report.json"));
  EXPECT_EQ(run("run target.json" + compare), Exit::fail);
  EXPECT_THAT(said, HasSubstr("blocked -> open"));
}

TEST_F(Release, AnUnsetVariableIsNoRelease) {
  write("target.json", R"({"launch": ["env"]})");
  for (const char* line :
       {"run --release target.json", "run --release box", "release target.json --out s"}) {
    EXPECT_EQ(run(line), Exit::bad_input) << line;
    EXPECT_THAT(said, HasSubstr("not a release"));
  }
  EXPECT_EQ(dispatch({"run", "--release", "", "target.json"}), Exit::bad_input);
}

TEST_F(Release, RunTakesTheTargetHereAndABundledOneOnlyByName) {
  const std::string only = std::format(" --only {}", kVector);
  EXPECT_EQ(run("run" + only), Exit::bad_input);
  EXPECT_THAT(said, HasSubstr("no target.json here"));
  write("target.json", R"({"launch": ["env", "A={readonly}"]})");
  EXPECT_EQ(run("run" + only), Exit::fail) << said;
  EXPECT_EQ(run("run box" + only), Exit::pass) << said;
}

TEST_F(Release, InitReplacesNothing) {
  ASSERT_EQ(run("init"), Exit::pass) << said;
  EXPECT_EQ(run(std::format("run target.json --only {}", kVector)), Exit::pass) << said;
  write("target.json", "mine");
  EXPECT_EQ(run("init unshare"), Exit::bad_input);
  EXPECT_EQ(read("target.json"), "mine");
  EXPECT_EQ(run("init bubblewarp --target other.json"), Exit::bad_input);
  EXPECT_THAT(said, HasSubstr(R"(did you mean "bubblewrap")"));
}

TEST_F(Release, EveryTemplateLoadsWhereItIsWritten) {
  const auto templates = report::find_templates(bundled(""));
  ASSERT_GE(templates.size(), 3U);
  for (const auto& [name, file] : templates) {
    ASSERT_EQ(run(std::format("init {0} --target {0}/target.json", name)), Exit::pass) << said;
    const std::string written = name + "/target.json";
    const auto parsed = target::parse(read(written), written, "/", vectors::vocabulary());
    EXPECT_TRUE(parsed) << parsed.error().message;
    // The product itself is for the user to supply.
    const auto loaded = target::load(written, vectors::vocabulary());
    EXPECT_TRUE(loaded || loaded.error().message.contains(name + "/product"))
        << loaded.error().message;
  }
}

TEST_F(Release, AFirstRunBecomesAPassingBaseline) {
  write("target.json", "// ours\n{\"launch\": [\"env\", \"A={readonly}\"] // no sandbox\n}\n");
  fs::permissions("target.json", fs::perms(0640));
  const std::string again = std::format("run target.json --only {}", kVector);
  ASSERT_EQ(run(again + " --out first"), Exit::fail) << said;
  EXPECT_EQ(run(again + " --baseline first/report.json"), Exit::fail);
  EXPECT_TRUE(said.ends_with("FAIL: 1 row open and not accepted\n")) << said;
  EXPECT_EQ(run("init --accept-from first/report.json --expires 2001-01-01"), Exit::bad_input);
  ASSERT_EQ(run("init --accept-from first/report.json --owner platform"), Exit::pass) << said;
  const std::string edited = read("target.json");
  EXPECT_TRUE(
      edited.starts_with("// ours\n{\"launch\": [\"env\", \"A={readonly}\"], // no sandbox\n"))
      << edited;
  EXPECT_EQ(fs::status("target.json").permissions(), fs::perms(0640));
  EXPECT_EQ(run(again + " --baseline baseline.json"), Exit::pass) << said;
  EXPECT_EQ(run("init --accept-from first/report.json"), Exit::pass);
  EXPECT_EQ(read("target.json"), edited);

  write("broken.json", samples::report_of({samples::row(kVector, Verdict::error)}));
  EXPECT_EQ(run(again + " --baseline broken.json"), Exit::incomplete) << said;

  // An acceptance does not excuse a row that the baseline had blocked.
  write("better.json", samples::report_of({samples::blocked(kVector)}));
  EXPECT_EQ(run(again + " --baseline better.json"), Exit::fail);
}

TEST_F(Release, ACommandLineBecomesATargetFile) {
  ASSERT_EQ(run(std::format("run --only {} --out first -- env A={{readonly}}", kVector)),
            Exit::fail)
      << said;
  ASSERT_EQ(run("init --accept-from first/report.json"), Exit::pass) << said;
  EXPECT_EQ(run(std::format("run target.json --only {} --baseline baseline.json", kVector)),
            Exit::pass)
      << said;
}

}  // namespace
}  // namespace esc::cli
