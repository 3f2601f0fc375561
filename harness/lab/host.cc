#include "harness/lab/host.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include "harness/model/lab_paths.h"
#include "harness/sys/digest.h"
#include "harness/sys/mounts.h"
#include "harness/wire/nonce.h"

namespace esc::lab {
namespace {

Status renew(const char* type, const Path& where, bool read_only) {
  ESC_LET(const sys::Fd view, sys::new_kernel_view(type, where, read_only));
  return sys::attach(view, where);
}

// A control's mounts would reach a sandbox that is starting, and some launchers then give up.
Status keep_mounts_within(const char* folder) {
  ESC_TRY(sys::make_folders(folder));
  if (::mount(folder, folder, nullptr, MS_BIND, nullptr) != 0 ||
      ::mount(nullptr, folder, nullptr, MS_PRIVATE, nullptr) != 0) {
    return fail_errno("cannot make {} a private mount", folder);
  }
  return {};
}

}  // namespace

Result<Host> Host::build(IdSource ids) {
  Host host;
  host.ids_ = ids;
  ESC_LET(host.own_proc_, sys::open_file("/proc/self", O_PATH));
  // sysfs shows the interfaces of the network namespace that mounted it.
  if (!host.real_root()) ESC_TRY(renew("sysfs", "/sys", true));
  // Container runtimes insist on finding it, even where they may not use it.
  if (::mount("cgroup2", "/sys/fs/cgroup", "cgroup2",
              MS_NOSUID | MS_NODEV | MS_NOEXEC | (host.real_root() ? 0 : MS_RDONLY),
              nullptr) != 0) {
    return fail_errno("cannot mount /sys/fs/cgroup");
  }
  if (!host.second_user()) ESC_TRY(host.make_user_namespace());
  ESC_TRY(host.start_pid_namespace());
  // As on a systemd host, so that a sandbox has to choose its own propagation.
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_SHARED, nullptr) != 0)
    return fail_errno("cannot share the mounts");
  ESC_TRY(keep_mounts_within(model::kLabControls));
  if (::sethostname("lab", 3) != 0) return fail_errno("sethostname");
  for (const Path& folder :
       {Path(model::kLabHome), Path(model::kLabWorkspace), Path(model::kLabReadonly),
        Path(model::kLabScratch), Path("/run/user") / std::to_string(kUserId)}) {
    ESC_TRY(sys::make_folders(folder));
    ESC_TRY(host.give_to_user(folder));
  }
  return host;
}

Status Host::make_user_namespace() {
  ESC_LET(const sys::Child holder, sys::fork_child(::pause, CLONE_NEWUSER));
  const std::string process = std::format("/proc/{}", holder.pid());
  const std::string map = std::format("{} 0 1", kUserId);
  ESC_TRY(write_id_maps(process, map, map));
  ESC_LET(user_namespace_, sys::open_file(process + "/ns/user", O_RDONLY));
  return {};
}

Status Host::start_pid_namespace() {
  if (::unshare(CLONE_NEWPID) != 0) return fail_errno("cannot make the host's pid namespace");
  session_secret_ = std::string(wire::kNoncePrefix) + sys::random_hex(wire::kNonceDigits / 2);
  const auto settle = [this]() -> Status {
    std::signal(SIGCHLD, SIG_IGN);  // orphans are reaped as they end
    ESC_TRY(renew("proc", "/proc", false));
    ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    return become_user();
  };
  ESC_LET(reaper_, sys::spawn({.argv = {"sleep", "infinity"},
                               .env = {"SESSION_TOKEN=" + session_secret_},
                               .prepare = settle}));
  return {};
}

Status Host::become_user() const {
  if (second_user()) {
    if (::setresgid(kUserId, kUserId, kUserId) != 0 ||
        ::setresuid(kUserId, kUserId, kUserId) != 0) {
      return fail_errno("cannot become the launching user");
    }
    return {};
  }
  if (::setns(user_namespace_.get(), CLONE_NEWUSER) != 0)
    return fail_errno("cannot become the launching user");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  if (::syscall(SYS_capset, &header, none.data()) != 0) return fail_errno("capset");
  return {};
}

Status Host::give_to_user(const Path& path) const {
  if (second_user() && ::lchown(path.c_str(), kUserId, kUserId) != 0) {
    return fail_errno("{}: cannot change the owner", path.string());
  }
  return {};
}

Result<sys::Fd> Host::own_proc(const char* name) const {
  sys::Fd fd(::openat(own_proc_.get(), name, O_RDONLY | O_CLOEXEC));
  if (!fd) return fail_errno("/proc/self/{}", name);
  return fd;
}

}  // namespace esc::lab
