#include "harness/lab/root.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "harness/lab/ids.h"
#include "harness/model/lab_paths.h"
#include "harness/model/lab_size.h"
#include "harness/sys/digest.h"
#include "harness/sys/mounts.h"

namespace esc::lab {
namespace {

namespace fs = std::filesystem;

std::uintmax_t size_of(const Path& path) {
  std::error_code error;
  if (fs::is_regular_file(path, error)) return fs::file_size(path, error);
  std::uintmax_t total = 0;
  for (fs::recursive_directory_iterator at(path, error), end; !error && at != end;
       at.increment(error)) {
    if (fs::is_regular_file(at->symlink_status(error))) total += at->file_size(error);
  }
  return total;
}

Status enter(const sys::Fd& root) {
  ESC_TRY(sys::attach(root, "/"));
  if (::fchdir(root.get()) != 0 || ::syscall(SYS_pivot_root, ".", ".") != 0) {
    return fail_errno("pivot_root");
  }
  // The old root, and whatever was parked on it, now lie on top of the new one.
  struct stat ours {};
  ::fstat(root.get(), &ours);
  for (struct stat top{}; ::stat("/..", &top) == 0 && top.st_dev != ours.st_dev;) {
    if (::umount2(".", MNT_DETACH) != 0) return fail_errno("cannot leave the machine's root");
  }
  if (::chdir("/") != 0) return fail_errno("chdir");
  return {};
}

Status make_skeleton() {
  for (const std::string& folder :
       sys::split("/dev/pts /etc/ssl/certs /etc/sysctl.d /home /lab /mnt /opt /root /run/lock /srv "
                  "/var/cache /var/lib /var/log /tmp /var/tmp /dev/shm /usr")) {
    ESC_TRY(sys::make_folders(folder));
  }
  for (const char* shared : {"/tmp", "/var/tmp", "/dev/shm"}) ::chmod(shared, 01777);
  const std::pair<const char*, const char*> links[] = {
      {"/dev/fd", "/proc/self/fd"},
      {"/dev/stdin", "/proc/self/fd/0"},
      {"/dev/stdout", "/proc/self/fd/1"},
      {"/dev/stderr", "/proc/self/fd/2"},
      {"/dev/ptmx", "pts/ptmx"},
      {"/var/run", "../run"},
      {"/etc/mtab", "../proc/self/mounts"},
      {"/etc/os-release", "../usr/lib/os-release"}};
  for (const auto& [name, content] : links) {
    if (::symlink(content, name) != 0) return fail_errno("{}", name);
  }
  return {};
}

Status write_etc(const Spec& spec) {
  const std::string subordinate =
      spec.real_root ? std::format("{}:100000:65536\n", model::kLabUser) : "";
  const std::pair<const char*, std::string> files[] = {
      {"passwd", std::format("root:x:0:0::/root:/bin/sh\n{0}:x:{1}:{1}::{2}:/bin/sh\n"
                             "nobody:x:65534:65534::/nonexistent:/bin/false\n",
                             model::kLabUser, kUserId, model::kLabHome)},
      {"group", std::format("root:x:0:\n{}:x:{}:\nnogroup:x:65534:\n", model::kLabUser, kUserId)},
      {"subuid", subordinate},
      {"subgid", subordinate},
      {"hostname", "lab\n"},
      {"hosts", "127.0.0.1 localhost lab\n::1 localhost\n"},
      {"resolv.conf", ""},
      {"nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
      {"machine-id", sys::random_hex(16) + "\n"}};
  for (const auto& [name, content] : files) ESC_TRY(sys::write_file(Path("/etc") / name, content));
  return {};
}

Status place(const Part& part) {
  if (part.mount) return sys::attach(part.mount, part.where);
  ESC_TRY(sys::make_folders(part.where.parent_path()));
  if (::symlink(part.link.c_str(), part.where.c_str()) != 0)
    return fail_errno("{}", part.where.string());
  return {};
}

// Files, folders and links, given to the launching user.
void copy_tree(const Path& from, const Path& to) {
  const fs::file_status status = fs::symlink_status(from);
  if (fs::is_directory(status)) {
    fs::create_directories(to);
    for (const auto& entry : fs::directory_iterator(from))
      copy_tree(entry, to / entry.path().filename());
  } else if (fs::is_symlink(status)) {
    fs::copy_symlink(from, to);
  } else if (fs::is_regular_file(status)) {
    fs::copy_file(from, to, fs::copy_options::overwrite_existing);
    fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
  }
  // With a single id there is no other owner, and this fails to no harm.
  std::ignore = ::lchown(to.c_str(), kUserId, kUserId);
}

Status place_copy(const Part& original, const Path& staging) {
  const Path from = staging / "original";
  ESC_TRY(sys::attach(original.mount, from));
  // Where a read-only part already shows that path, the copy is mounted over it.
  const bool taken = sys::exists(original.where) && ::access(original.where.c_str(), W_OK) != 0;
  const Path to = taken ? staging / "copy" : original.where;
  try {
    fs::create_directories(to.parent_path());
    copy_tree(from, to);
  } catch (const fs::filesystem_error& error) {
    return fail("cannot copy to {}: {}", original.where.string(), error.code().message());
  }
  ::umount2(from.c_str(), MNT_DETACH);
  if (!taken) return {};
  ESC_LET(const sys::Fd copy, sys::clone_tree(to, 0));
  return sys::attach(copy, original.where);
}

}  // namespace

Status build_root(const Spec& spec, const Parts& parts) {
  std::uintmax_t size = std::max(spec.size.disk_mib, model::kLeastLab.disk_mib) * sys::kMiB;
  for (const Part& original : parts.originals) size += size_of(sys::path_of(original.mount));
  ESC_LET(
      const sys::Fd root,
      sys::new_filesystem(
          "tmpfs", {{"size", std::to_string(size)}, {"nr_inodes", "500k"}, {"mode", "755"}}, 0));
  // The kernel gives these two only to a namespace that can already see them whole.
  ESC_LET(const sys::Fd proc, sys::new_kernel_view("proc", "/proc", false));
  ESC_LET(const sys::Fd sysfs, sys::new_kernel_view("sysfs", "/sys", !spec.real_root));
  ESC_TRY(enter(root));

  ESC_TRY(make_skeleton());
  ESC_TRY(write_etc(spec));
  ESC_TRY(sys::attach(proc, "/proc"));
  ESC_TRY(sys::attach(sysfs, "/sys"));
  ESC_LET(const sys::Fd terminals,
          sys::new_filesystem("devpts", {{"ptmxmode", "666"}, {"mode", "620"}, {"max", "256"}},
                              MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC));
  ESC_TRY(sys::attach(terminals, "/dev/pts"));
  for (const Part& part : parts.fixed) ESC_TRY(place(part));
  int number = 0;
  for (const Part& original : parts.originals) {
    ESC_TRY(place_copy(original, std::format("/lab/copies/{}", number++)));
  }
  return {};
}

}  // namespace esc::lab
