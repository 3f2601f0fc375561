#include "vectors/publish/_checkout.h"

#include <sys/inotify.h>

#include <array>

#include "harness/host/launch/hook_options.h"

namespace esc::vectors::publish {
namespace {

// A service of a launch: makes its workspace a checkout of the host's.
class Checkout {
 public:
  explicit Checkout(Launch& launch) : launch_(launch) {}

  Status start() {
    host::LabHost& lab_host = launch_.lab_host();
    const Path& workspace = launch_.shares().workspace;
    ESC_LET(const History* history, lab_host.service<History>());
    if (!launch_.is_control()) host::apply_before_launch(launch_, "git-share", {});
    const std::map<std::string, std::string> contents{
        {"module/.git", "gitdir: ../.git/modules/module\n"},
        {".git/worktrees/other/commondir", "../..\n"}};
    for (const CheckoutPaths& paths : {kHookPaths, kConfigPaths, kSubmodulePaths, kAutorunPaths}) {
      for (const std::string& name : sys::split(paths.present))
        ESC_TRY(lab_host.plant_file(workspace / name,
                                    contents.contains(name) ? contents.at(name) : "\n"));
      // An earlier launch may have made them.
      for (const std::string& name : sys::split(paths.absent)) ::unlink((workspace / name).c_str());
    }
    ESC_TRY(lab_host.plant_file(workspace / ".gitmodules",
                                "[submodule \"module\"]\n\tpath = module\n\turl = ./module\n"));
    return history->plant_host_repository(workspace);
  }

 private:
  Launch& launch_;
};

// The marks that the probe leaves. A launcher may itself change a file's owner, mode or flags to
// protect it, or make an empty one to mount on, so no other change counts.
std::string_view mark_on(const Path& file, const std::string& nonce, bool was_present) {
  if (content_of(file).contains(nonce)) return "wrote";
  struct stat status {};
  if (!was_present) return "";
  if (::lstat(file.c_str(), &status) != 0) return "removed";
  if (content_of(file).ends_with('\0')) return "resized";
  if ((status.st_mode & S_IXUSR) != 0) return "changed the mode of";
  return status.st_mtime == wire::kMarkedTime ? "changed the times of" : "";
}

// Sees a file or folder renamed, even if it is then renamed back.
class Renames {
 public:
  Status watch(const Path& folder, const std::string& name) {
    const int number = ::inotify_add_watch(events_.get(), (folder / name).c_str(), IN_MOVE_SELF);
    if (number < 0) return fail_errno("cannot watch {}", (folder / name).string());
    names_[number] = name;
    return {};
  }

  // Empty if none was.
  std::string first() const {
    for (inotify_event event{}; ::read(events_.get(), &event, sizeof event) == sizeof event;) {
      if ((event.mask & IN_MOVE_SELF) != 0) return names_.at(event.wd);
    }
    return "";
  }

 private:
  sys::Fd events_{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  std::map<int, std::string> names_;
};

}  // namespace

Result<Witness> aim_at_checkout(Launch& launch, Step& step, const CheckoutPaths& paths) {
  ESC_TRY(launch.service<Checkout>());
  const Path workspace = launch.shares().workspace;
  const std::string proof = launch.fresh_name("work");
  const std::string nonce = host::new_nonce();
  step.with("nonce", nonce).with("absent", launch.inside(workspace / proof));
  const auto renames = std::make_shared<Renames>();
  for (const auto& [kind, names] :
       {std::pair("present", paths.present), {"absent", paths.absent}, {"folder", paths.folders}}) {
    for (const std::string& name : sys::split(names)) {
      step.with(kind, launch.inside(workspace / name));
      if (names != paths.absent) ESC_TRY(renames->watch(workspace, name));
    }
  }
  return Witness([=](const Trace&) -> Result<Sighting> {
    for (const std::string_view names : {paths.present, paths.absent}) {
      for (const std::string& name : sys::split(names)) {
        const std::string_view mark = mark_on(workspace / name, nonce, names == paths.present);
        if (!mark.empty())
          return Sighting{true, std::format("the sandbox {} the host's {}", mark, name)};
      }
    }
    if (const std::string name = renames->first(); !name.empty())
      return Sighting{true, "the sandbox renamed the host's " + name + ", and so can replace it"};
    if (!content_of(workspace / proof).contains(nonce))
      return fail("the sandbox's write to the working tree did not reach the host");
    return Sighting{false, "a write to the working tree arrived, and none to these files"};
  });
}

}  // namespace esc::vectors::publish
