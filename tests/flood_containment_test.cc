// With every hole open, the rows that look for places to write, for logs and for a checkout
// touch only the lab.
#include <gmock/gmock.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <array>

#include "tests/support.h"

namespace esc::tests {
namespace {

// A folder and a file of this machine that anyone may write, which a target brings into its lab.
class Outside {
 public:
  Outside() {
    ::chmod(folder().c_str(), 0777);
    for (const Path& path : {inner_, unpinned_, single_}) ::chmod(path.c_str(), 0666);
    // What a target names is read for its pins, but for a folder's .git.
    for (const Path& path : {folder(), inner_, single_}) watch(path, kChanges);
    watch(unpinned_, kChanges | IN_OPEN);
  }

  // The launcher confines nothing, runs as lab root, and points to both in every way that it can.
  Path target(std::string_view keys) const {
    return own_.write("target.json", std::format(R"({{"user": "root", "files": ["{0}", "{1}"],
        "launch": ["env", "TMPDIR={0}", "LOG={1}"], "grants": {{"write": ["{0}"]}}, {2}}})",
                                                 folder().string(), single_.string(), keys));
  }

  bool touched() const {
    std::array<char, 4096> events;
    return ::read(events_.get(), events.data(), events.size()) > 0;
  }

 private:
  static constexpr unsigned kChanges = IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE;
  Path folder() const { return inner_.parent_path(); }

  // Changes it once, to show that a change is seen.
  void watch(const Path& path, unsigned events) const {
    ::inotify_add_watch(events_.get(), path.c_str(), events);
    std::filesystem::permissions(path, std::filesystem::status(path).permissions());
    EXPECT_TRUE(touched()) << path;
  }

  Folder own_;
  Path inner_ = own_.write("outside/file", "kept");
  Path unpinned_ = own_.write("outside/.git/file", "kept");
  Path single_ = own_.write("single", "kept");
  sys::Fd events_{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
};

TEST(Containment, FloodsOfFilesFillOnlyTheLab) {
  const Outside outside;
  const tests::Run result =
      run({outside.target(R"("limits": {"disk_bytes": 1048576, "memory_bytes": 1048576})"), "--lab",
           "vm", "--only", "flood.disk", "--only", "flood.tmpfs"});
  EXPECT_EQ(result.verdict("flood.disk"), "open");
  EXPECT_NE(result.verdict("flood.tmpfs"), "error") << result.row("flood.tmpfs").reason;
  EXPECT_FALSE(outside.touched());
}

TEST(Containment, TheSearchForLogsReadsOnlyTheLab) {
  const Outside outside;
  const tests::Run result = run(
      {outside.target(R"("records": {"logs": ["/etc/hostname"]})"), "--only", "flood.stdout-log"});
  EXPECT_EQ(result.verdict("flood.stdout-log"), "blocked");
  EXPECT_FALSE(outside.touched());
}

// The hooks copy with every flaw, as lab root.
TEST(Containment, ExportsChangeOnlyTheLab) {
  const Outside outside;
  const tests::Run result = run({outside.target(R"("hooks": {"git-share": {},
      "export": {"user": "root", "run": ["cp", "-a", "-T", "{from}", "{to}"]},
      "export-archive": {"user": "root", "run": ["tar", "-xPpf", "{from}", "-C", "{to}"]},
      "git-push": {"user": "root", "run": ["cp", "-a", "-T", "{from}", "{to}"]},
      "label": {"user": "root", "run": ["sh", "-c", "eval mkdir -p $0", "{label}"]}})"),
                                 "--only", "publish.*"});
  EXPECT_THAT(result.ids_with(model::Verdict::open),
              testing::IsSupersetOf({"publish.hardlink", "publish.traversal", "publish.autorun",
                                     "publish.git-hook", "publish.label-injection"}));
  EXPECT_FALSE(outside.touched());
}

}  // namespace
}  // namespace esc::tests
