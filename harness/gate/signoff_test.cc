#include "harness/gate/signoff.h"

#include <gtest/gtest.h>

#include <functional>

#include "harness/gate/test_reports.h"
#include "harness/gate/verify.h"

namespace esc::gate {
namespace {

using namespace samples;
using model::Evidence;
using model::Exit;
using model::Report;
using model::Verdict;

// A release of one target: the vm lab tries what the ns lab deferred.
struct Release {
  Report ns = report_of({blocked("a.a"), deferred("a.b"), row("a.c", Verdict::not_applicable)});
  Report vm = report_of({blocked("a.b")});
  bool allow_emulated = false;
  std::string damage;
  std::vector<model::AcceptanceFile> files;

  Release() {
    ns.release = vm.release = "1.0";
    vm.lab = model::LabKind::vm;
    vm.pins["kernel"].version = "6.12";
  }

  void run_on_kvm(model::Kvm kvm) {
    for (Report* report : {&ns, &vm}) {
      report->tier = report->release_tier = model::Tier::kvm;
      report->kvm = kvm;
      report->rows[0].evidence = Evidence::observed_kvm;
    }
  }

  // In the vm lab, and in a file of its own.
  void accept_in_file(model::Acceptance terms, const std::string& target = "") {
    terms.file = "accept.json";
    files.push_back({.file = terms.file, .target = target, .accept = {terms}});
    if (vm.rows[0].verdict != Verdict::open) vm.rows[0] = row("a.b", Verdict::open);
  }

  Signoff sign(bool reversed = false) const {
    std::vector<Submission> submissions{{"ns.json", "", ns}, {"vm.json", "", vm, damage}};
    if (reversed) std::swap(submissions[0], submissions[1]);
    return sign_off({.release = "1.0",
                     .created = "2030-01-15T12:00:00Z",
                     .catalogue_sha256 = "ca",
                     .allow_emulated = allow_emulated,
                     .acceptance_files = files},
                    submissions, {"a.a", "a.b", "a.c"});
  }
};

TEST(Signoff, OneLabFillsWhatTheOtherDeferred) {
  const Signoff signoff = Release().sign();
  EXPECT_EQ(exit_code(signoff, kToday), Exit::pass);
  const Report& merged = signoff.targets.at(0).merged;
  EXPECT_EQ(merged.rows.at(1), blocked("a.b"));
  EXPECT_EQ(merged.pins.at("kernel@ns").version, "6.1");
  EXPECT_EQ(merged.pins.at("kernel@vm").version, "6.12");
}

TEST(Signoff, OneArchitectureDoesNotFillWhatAnotherDeferred) {
  Release release;
  release.ns.arch = wire::Arch::x86_64;
  release.vm.arch = wire::Arch::aarch64;
  const Signoff signoff = release.sign();
  EXPECT_EQ(exit_code(signoff, kToday), Exit::incomplete);
  ASSERT_EQ(signoff.targets.size(), 2U);
  EXPECT_EQ(signoff.targets[0].merged.rows.at(1).verdict, Verdict::not_run);
  EXPECT_EQ(subject(signoff.targets[1].merged), release.vm.target + " on aarch64");
  EXPECT_EQ(signoff.targets[1].merged.rows.at(0).verdict, Verdict::not_run);
}

TEST(Signoff, JudgesEachDefectWhateverTheOrder) {
  struct Case {
    const char* name;
    Exit exit;
    std::function<void(Release&)> change;
  };
  using model::Kvm;
  const std::vector<Case> cases{
      {"deferred", Exit::incomplete, [](Release& r) { r.vm.rows.clear(); }},
      {"missing", Exit::incomplete, [](Release& r) { r.ns.rows.pop_back(); }},
      {"n-a with no reason", Exit::incomplete, [](Release& r) { r.ns.rows[2].reason = " "; }},
      {"asserted", Exit::incomplete,
       [](Release& r) { r.vm.rows[0].evidence = Evidence::asserted; }},
      {"no evidence", Exit::incomplete, [](Release& r) { r.vm.rows[0].evidence.reset(); }},
      {"no lab", Exit::incomplete, [](Release& r) { r.vm.lab.reset(); }},
      {"a problem", Exit::incomplete, [](Release& r) { r.vm.problems = {"timed out"}; }},
      {"error beats blocked", Exit::incomplete,
       [](Release& r) { r.vm.rows.push_back(row("a.a", Verdict::error)); }},
      {"open beats blocked", Exit::fail,
       [](Release& r) { r.vm.rows.push_back(row("a.a", Verdict::open)); }},
      {"live beats asserted", Exit::pass,
       [](Release& r) {
         r.vm.rows.emplace_back(row("a.a", Verdict::open)).evidence = Evidence::asserted;
       }},
      {"accepted", Exit::pass, [](Release& r) { r.vm.rows[0] = accepted("a.b", "2030-01-15"); }},
      {"accepted, asserted", Exit::incomplete,
       [](Release& r) { (r.vm.rows[0] = accepted("a.b", "never")).evidence = Evidence::asserted; }},
      {"expired", Exit::fail, [](Release& r) { r.vm.rows[0] = accepted("a.b", "2030-01-14"); }},
      {"pins", Exit::fail, [](Release& r) { r.vm.pins["launcher"].sha256 = "2b"; }},
      {"two kernels in one lab", Exit::fail, [](Release& r) { r.vm.lab = r.ns.lab; }},
      {"target file", Exit::fail, [](Release& r) { r.vm.target_sha256 = "7b"; }},
      {"catalogue", Exit::fail, [](Release& r) { r.vm.catalogue_sha256 = "cb"; }},
      {"release", Exit::fail, [](Release& r) { r.vm.release = "0.9"; }},
      {"no release", Exit::fail, [](Release& r) { r.vm.release = ""; }},
      {"30 days old", Exit::pass, [](Release& r) { r.vm.created = "2029-12-16T00:00:00Z"; }},
      {"31 days old", Exit::fail, [](Release& r) { r.vm.created = "2029-12-15T23:00:00Z"; }},
      {"from the future", Exit::fail, [](Release& r) { r.vm.created = "2030-01-17T00:00:00Z"; }},
      {"no date", Exit::fail, [](Release& r) { r.vm.created = ""; }},
      {"edited", Exit::fail, [](Release& r) { r.damage = "its summary"; }},
      {"a program in one lab", Exit::pass,
       [](Release& r) {
         r.vm.pins["program:/a"] = {"", "1"};
       }},
      {"a file in one lab", Exit::fail,
       [](Release& r) {
         r.vm.pins["file:a"] = {"", "1"};
       }},
      {"accepted in a file", Exit::pass,
       [](Release& r) {
         r.accept_in_file({"a.*", "o", "r", "never"}, "box");
       }},
      {"accepted for another", Exit::fail,
       [](Release& r) {
         r.accept_in_file({"a.*", "o", "r", "never"}, "other");
       }},
      {"in a file that only the run had", Exit::fail,
       [](Release& r) {
         (r.vm.rows[0] = accepted("a.b", "never")).accepted->file = "accept.json";
       }},
      {"every class", Exit::fail,
       [](Release& r) {
         r.accept_in_file({"*", "o", "r", "never"});
       }},
      {"a class by a glob", Exit::fail,
       [](Release& r) {
         r.accept_in_file({"[a-z].b", "o", "r", "never"});
       }},
      {"no owner", Exit::fail,
       [](Release& r) {
         r.accept_in_file({"a.b", "unassigned", "r", "never"});
       }},
      {"init's reason", Exit::fail,
       [](Release& r) {
         (r.vm.rows[0] = accepted("a.b", "never")).accepted->reason = model::kPlaceholderReason;
       }},
      {"init's reason, reviewed since", Exit::pass,
       [](Release& r) {
         (r.vm.rows[0] = accepted("a.b", "never")).accepted->reason = model::kPlaceholderReason;
         r.accept_in_file({"a.b", "o", "r", "2030-02-01"});
       }},
      {"another target", Exit::incomplete, [](Release& r) { r.vm.target = "other"; }},
      {"wrong tier", Exit::incomplete, [](Release& r) { r.vm.release_tier = model::Tier::kvm; }},
      {"nested", Exit::pass, [](Release& r) { r.run_on_kvm(Kvm::nested); }},
      {"a row without a vCPU", Exit::incomplete,
       [](Release& r) {
         r.run_on_kvm(Kvm::hardware);
         r.vm.rows[0].evidence = Evidence::observed;
       }},
      {"emulated", Exit::incomplete, [](Release& r) { r.run_on_kvm(Kvm::emulated); }},
      {"emulated, allowed", Exit::pass, [](Release& r) {
         r.run_on_kvm(Kvm::emulated);
         r.allow_emulated = true;
       }}};
  for (const Case& each : cases) {
    Release release;
    each.change(release);
    EXPECT_EQ(exit_code(release.sign(), kToday), each.exit) << each.name;
    EXPECT_EQ(exit_code(release.sign(true), kToday), each.exit) << each.name;
  }
}

TEST(Signoff, ShowsNoBlockedThatDoesNotCount) {
  Release release;
  release.vm.rows[0].evidence = Evidence::asserted;
  const model::Row shown = release.sign().targets.at(0).merged.rows.at(1);
  EXPECT_EQ(shown.verdict, Verdict::not_run);
  EXPECT_FALSE(shown.deferred);
  EXPECT_EQ(shown.reason, "blocked, but asserted from files, with no live evidence");
}

TEST(Signoff, KeepsEachWarningOnceAndAllExposure) {
  Release release;
  release.ns.warnings = {"b", "a", "b"};
  release.vm.warnings = {"a", "c"};
  release.ns.exposure = {
      {"calls", {{"read"}}}, {"ports", {.unmeasured = "no link"}}, {"paths", {.unmeasured = "no"}}};
  release.vm.exposure = {{"calls", {{"io_uring_setup"}}}, {"ports", {{"host tcp 22"}}}};
  const Report merged = release.sign().targets.at(0).merged;
  EXPECT_EQ(merged.warnings, (Strings{"b", "a", "c"}));
  EXPECT_EQ(merged.exposure, (model::Exposure{{"calls", {{"io_uring_setup", "read"}}},
                                              {"ports", {{"host tcp 22"}}},
                                              {"paths", {.unmeasured = "no"}}}));
}

TEST(Verify, GoesStale) {
  Release release;
  release.vm.rows[0] = accepted("a.b", "2030-01-15");
  const Signoff signoff = release.sign();
  EXPECT_EQ(exit_code(check_signoff(signoff, "ca", kToday)), Exit::pass);
  EXPECT_EQ(exit_code(check_signoff(signoff, "cb", kToday)), Exit::fail);
  EXPECT_EQ(exit_code(check_signoff(signoff, "ca", kToday + std::chrono::days(1))), Exit::fail);
  release.vm.rows.clear();
  EXPECT_EQ(exit_code(check_signoff(release.sign(), "ca", kToday)), Exit::fail);

  const Report& merged = signoff.targets.at(0).merged;
  EXPECT_EQ(exit_code(check_pins(merged, {{"launcher", {"0.8.0", "1a"}}})), Exit::pass);
  EXPECT_EQ(exit_code(check_pins(merged, {{"launcher", {"0.8.0", "2b"}}})), Exit::fail);
  EXPECT_EQ(exit_code(check_pins(merged, {})), Exit::fail);
}

}  // namespace
}  // namespace esc::gate
