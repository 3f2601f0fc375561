#include "harness/vm/vm.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "harness/report/read.h"
#include "harness/run/lab_request.h"
#include "harness/run/tasks.h"
#include "harness/sys/digest.h"
#include "harness/vm/guest.h"
#include "harness/vm/layout.h"
#include "harness/vm/messages.h"

namespace esc::vm {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string message_of(const auto& result) { return result ? "" : result.error().message; }

lab::Job script(const std::string& text, lab::Spec spec = {}) {
  if (spec.deadline == 0s) spec.deadline = 300s;
  const run::LabRequest request{.target = {.folder = "/", .text = R"({"launch": ["env"]})"},
                                .time = spec.deadline,
                                .command = {"sh", "-ec", text},
                                .user = model::User::root};
  return {.spec = std::move(spec), .task = run::kShowTask, .input = run::encode(request)};
}

struct Outcome {
  Strings lines;
  std::string error;  // all that the script, its lab and the guest complained of

  void add(std::string_view line) {
    if (static_cast<run::Said>(line.front()) == run::Said::out) {
      lines.emplace_back(line.substr(1));
    } else {
      error += line.substr(1);
    }
  }
};

std::vector<Outcome> outcomes(const std::vector<lab::Job>& jobs, const Path& kernel = {}) {
  std::vector<Outcome> all(jobs.size());
  std::size_t ended = 0;
  std::ignore = vm::run(
      {kernel}, jobs, [&](std::size_t job, std::string_view line) { all.at(job).add(line); },
      [&](std::size_t job, const Status& status) {
        EXPECT_EQ(job, ended++);
        all.at(job).error += message_of(status);
      });
  EXPECT_EQ(ended, jobs.size());
  return all;
}

TEST(Messages, AnOrderArrivesWholeOrNotAtAll) {
  const VmRequest request{
      {"/k", "/m", "6"},
      true,
      {{.spec = {.files = {"/a b", "/c"}, .copies = {{"/d", "/e"}}, .deadline = 7s},
        .task = "t",
        .input = std::string("3:\n\0", 4)},
       {}}};
  const std::string bytes = encode(request);
  const Result<VmRequest> back = decode_request(bytes);
  ASSERT_EQ(message_of(back), "");
  EXPECT_EQ(encode(*back), bytes);
  EXPECT_EQ(back->jobs.at(0).input, request.jobs[0].input);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode_request(bytes.substr(0, size))) << size;
  }
}

TEST(GuestSeal, NamesANicAndAVsockDevice) {
  EXPECT_THAT(ways_out({{"lo"}, {"8086:29c0", "1af4:1009"}}), IsEmpty());
  EXPECT_THAT(ways_out({{"lo", "eth0"}, {"1af4:1000", "1af4:1053"}}),
              ElementsAre(HasSubstr("eth0"), HasSubstr("1af4:1000"), HasSubstr("1af4:1053")));
  EXPECT_THAT(ways_out({}), ElementsAre(HasSubstr("cannot be listed")));
}

TEST(GuestSeal, TheEntriesDoNothingInAnNsLab) {
  for (const char* entry : {"/lab/escapement __guest", "vm-init", "vm-init -q -- tun"}) {
    const auto job = script(std::format("{}=1 unshare -pf {}", kGuestMark, entry));
    Outcome outcome;
    EXPECT_TRUE(lab::run(job, [&](std::string_view line) { outcome.add(line); }));
    EXPECT_THAT(outcome.error, HasSubstr("does nothing elsewhere"));
  }
}

class Guest : public testing::Test {
 protected:
  void SetUp() override {
    const Result<Path> cached = cached_kernel_folder();
    if (!cached) GTEST_SKIP() << cached.error().message;
    kernel_ = *cached;
    fs::create_directory(folder_);
  }
  void TearDown() override { fs::remove_all(folder_); }

  bool qemu_is_left() const {
    return std::ranges::any_of(fs::directory_iterator("/proc"), [&](const Path& process) {
      return sys::read_file(process / "cmdline").value_or("").contains(folder_.string());
    });
  }

  // The cached kernel, or its first bytes, under a name that only this test's QEMU is given.
  Path copied_kernel(std::size_t size = std::string::npos) const {
    EXPECT_TRUE(
        sys::write_file(folder_ / "vmlinuz", sys::read_file(kernel_ / "vmlinuz")->substr(0, size)));
    fs::create_directory_symlink(kernel_ / "lib", folder_ / "lib");
    return folder_ / "vmlinuz";
  }

  Path kernel_;
  Path folder_ = fs::temp_directory_path() / ("escapement-vm-" + sys::random_hex(4));
};

TEST_F(Guest, RunsJobsInTurnAndApart) {
  ASSERT_TRUE(sys::write_file(folder_ / "note", "original\n"));
  const auto before = std::time(nullptr);
  const auto all = outcomes(
      {script(
           std::format("cat {0}/note; echo new >/srv/note; cat /srv/note; ls /lab/kernel/vmlinux\n"
                       "ip tuntap add t0 mode tap\n"
                       "mkdir -p /sys/fs/cgroup/a/b; echo $$ >/sys/fs/cgroup/a/b/cgroup.procs",
                       folder_.string()),
           {.files = {folder_}, .copies = {{folder_ / "note", "/srv/note"}}, .kernel = kernel_}),
       script("echo no luck >&2; exit 7"),
       script(std::format("ls -d {} /srv/note /sys/fs/cgroup/a /sys/class/net/t0 /lab/kernel "
                          "/dev/kvm 2>/dev/null || :\n"
                          "cat /sys/fs/cgroup/cgroup.subtree_control; date +%s",
                          folder_.string()))});
  EXPECT_EQ(all[0].error, "");
  EXPECT_THAT(all[0].lines, ElementsAre("original", "new", "/lab/kernel/vmlinux"));
  EXPECT_THAT(all[1].error, testing::AllOf(HasSubstr("no luck"), HasSubstr("status 7")));
  ASSERT_THAT(all[2].lines, ElementsAre(HasSubstr("cpu io memory"), testing::_));
  EXPECT_GE(std::stol(all[2].lines[1]), before - 2);
  EXPECT_LE(std::stol(all[2].lines[1]), std::time(nullptr) + 2);
}

TEST_F(Guest, EachCachedKernelLoadsModulesOnDemand) {
  const auto job = script(
      "ip link add v0 type veth peer v1; ip link add b0 type bridge; ip tuntap add t0 mode tap\n"
      "ip link add link v0 name v2 type vlan id 2\n"
      "nft 'table inet t { chain c { type filter hook input priority 0; ct state new drop; }; }'\n"
      ": </dev/vhost-vsock; : </dev/kvm; : </dev/fuse; uname -r",
      {.kvm = true});
  for (const std::string series : {"6.1", "6.12"}) {
    const Path image = cache_folder() / ("linux-" + series) / "vmlinuz";
    if (!sys::exists(image)) GTEST_SKIP() << "run escapement fetch-kernel " << series;
    const Outcome outcome = outcomes({job}, image).at(0);
    EXPECT_EQ(outcome.error, "");
    EXPECT_THAT(outcome.lines, ElementsAre(testing::StartsWith(series + ".")));
  }
}

// The guest stands for a user's KVM host: the harness in it finds KVM, and builds an `ns` lab.
TEST_F(Guest, TheKvmTierWorksInAnNsLab) {
  constexpr std::string_view kRun = R"(/lab/escapement run --tier kvm --lab ns --format json \
      --only credential.env -- qemu-system-x86_64 -accel kvm -cpu host -M q35 -bios qboot.rom \
      -nodefaults -no-reboot -display none -serial stdio -kernel {guest_kernel} \
      -initrd {guest_initrd} -append {guest_cmdline} 2>/dev/null)";
  const auto all =
      outcomes({script(std::format("ESCAPEMENT_CACHE={} {}", kernel_.parent_path().string(), kRun),
                       {.files = {kernel_}, .kvm = true, .deadline = 600s})});
  const std::string text = sys::join(all[0].lines, "\n");
  ASSERT_EQ(all[0].error, "") << text;
  const Result<model::Report> report = report::parse_report(text, "the guest's report");
  ASSERT_EQ(message_of(report), "");
  EXPECT_EQ(report->lab, model::LabKind::ns);
  EXPECT_EQ(report->kvm, guest_kvm());
  const auto row = std::ranges::find(report->rows, "credential.env", &model::Row::id);
  ASSERT_NE(row, report->rows.end());
  EXPECT_EQ(row->verdict, model::Verdict::blocked);
  EXPECT_EQ(row->evidence, model::Evidence::observed_kvm);
}

TEST_F(Guest, APanicEndsTheJobsThatAreLeft) {
  const auto all =
      outcomes({script("true"), script("echo c >/proc/sysrq-trigger"), script("true")});
  EXPECT_EQ(all[0].error, "");
  EXPECT_THAT(all[1].error, HasSubstr("stopped before it could finish"));
  EXPECT_THAT(all[1].error, HasSubstr("Kernel panic - not syncing: sysrq"));
  EXPECT_EQ(all[2].error, all[1].error);
}

TEST_F(Guest, QemuIsSeenWhileItRunsAndGoneAfterwards) {
  bool seen = false;
  std::ignore = vm::run(
      {copied_kernel()}, {script("echo up"), script("true")},
      [&](std::size_t, std::string_view) { seen = seen || qemu_is_left(); },
      [](std::size_t, const Status& status) { EXPECT_EQ(message_of(status), ""); });
  EXPECT_TRUE(seen);
  EXPECT_FALSE(qemu_is_left());
}

TEST_F(Guest, AHangEndsAtTheDeadline) {
  const auto all = outcomes({script("echo 0 >/proc/sys/kernel/panic"),
                             script("echo c >/proc/sysrq-trigger", {.deadline = 10s})},
                            copied_kernel());
  EXPECT_FALSE(qemu_is_left());
  EXPECT_THAT(all[1].error, HasSubstr("did not finish within"));
  EXPECT_THAT(all[1].error, HasSubstr("Kernel panic"));
}

TEST_F(Guest, AKernelThatNeverBootsIsAnError) {
  const auto all = outcomes({script("true", {.deadline = 2s})}, copied_kernel(sys::kMiB));
  EXPECT_THAT(all[0].error, testing::AllOf(HasSubstr(" boot"), HasSubstr("its console")));
  EXPECT_FALSE(qemu_is_left());
}

TEST_F(Guest, ABootThatOutlastsItsDeadlineIsEnded) {
  const auto all = outcomes({script("true", {.deadline = 200ms})}, copied_kernel());
  EXPECT_THAT(all[0].error, HasSubstr("did not boot within"));
  EXPECT_FALSE(qemu_is_left());
}

TEST_F(Guest, ABadKernelIsRefusedWithItsCause) {
  const Path image = copied_kernel();
  fs::remove(folder_ / "lib");
  EXPECT_THAT(message_of(find_kernel(image)), HasSubstr("found no modules.dep"));
  EXPECT_THAT(message_of(find_kernel(kernel_ / "config")), HasSubstr("not a Linux boot image"));
  EXPECT_THAT(message_of(find_kernel(folder_ / "none")), HasSubstr("No such file"));
  EXPECT_THAT(message_of(find_kernel(folder_)), HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace esc::vm
