#include "harness/lab/parts.h"

#include <fcntl.h>
#include <sys/mount.h>

#include <algorithm>
#include <set>

#include "harness/lab/devices.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/mounts.h"

namespace esc::lab {
namespace {

namespace fs = std::filesystem;

// What programs in the system folders need from /etc, and which says nothing private.
constexpr std::string_view kFromEtc =
    "/etc/alternatives /etc/ld.so.cache /etc/protocols /etc/services /etc/iproute2";

class Gatherer {
 public:
  explicit Gatherer(const Spec& spec) : spec_(spec) {}

  Result<Parts> gather(const Path& program_folder, const sys::Fd& device_nodes) {
    ESC_TRY(system_folders());
    ESC_TRY(devices(device_nodes));
    ESC_TRY(bind(program_folder / "escapement", model::kLabProgram));
    ESC_TRY(add(view(program_folder / "libexec"), model::kLabHelpers));
    if (!spec_.kernel.empty()) ESC_TRY(add(view(spec_.kernel), model::kLabKernel));
    ESC_TRY(extra_paths());
    for (const model::Copy& copy : spec_.copies) {
      ESC_TRY(model::check_extra_path(copy.from));
      ESC_LET(sys::Fd original, view(copy.from));
      parts_.originals.push_back({copy.to, std::move(original)});
    }
    return std::move(parts_);
  }

 private:
  // No more flags than that where it can be helped: each is locked, and a rootless runc then fails
  // to bind the folder. Setuid has no effect anyway where the file's owner is not mapped; in the
  // guest it would make a process `nobody`.
  unsigned read_only() const {
    return MOUNT_ATTR_RDONLY | (spec_.real_root ? MOUNT_ATTR_NOSUID : 0);
  }

  Status add(Result<sys::Fd> mount, const Path& where) {
    if (!mount) return mount.error();
    parts_.fixed.push_back({where, *std::move(mount)});
    return {};
  }
  Status bind(const Path& source, const Path& where) {
    return add(sys::clone_tree(source, read_only()), where);
  }
  bool covered(const Path& path) const {
    return std::ranges::any_of(parts_.fixed,
                               [&](const Part& part) { return sys::within(path, part.where); });
  }

  // Mounts on top of the machine's root, where only the descriptor leads to it.
  static Status park(const sys::Fd& mount) { return sys::attach(mount, "/"); }

  Status system_folders() {
    Strings paths = sys::split(kFromEtc);
    paths.insert(paths.begin(), model::kSystemFolders.begin(), model::kSystemFolders.end());
    for (const Path path : paths) {
      std::error_code error;
      if (!fs::exists(path, error)) continue;
      if (path == "/bin" && sys::exists("/nix/store") && !sys::exists("/bin/bash")) {
        link_programs_of_store();
      } else if (fs::is_symlink(path, error) && path.parent_path() == "/") {
        parts_.fixed.push_back({.where = path, .link = fs::read_symlink(path, error)});
      } else {
        ESC_TRY(bind(path, path));
      }
    }
    return {};
  }

  // NixOS has its programs only on the PATH, through links that no lab holds.
  void link_programs_of_store() {
    std::set<Path> names;
    for (const Path& folder : model::program_folders()) {
      std::error_code error;
      for (const Path& program : fs::directory_iterator(folder, error)) {
        const Path real = fs::canonical(program, error);
        if (sys::within(real, "/nix/store") && names.insert(program.filename()).second)
          parts_.fixed.push_back({.where = "/bin" / program.filename(), .link = real});
      }
    }
  }

  Status devices(const sys::Fd& nodes) {
    if (nodes) ESC_TRY(park(nodes));
    for (const std::string& name : device_names(spec_)) {
      const Path device = "/dev/" + name;
      const Path own = sys::path_of(nodes) / device.filename();
      // A read-only mount leaves a device usable, and its mode and times beyond reach.
      ESC_TRY(add(sys::clone_tree(sys::exists(own) ? own : device, MOUNT_ATTR_RDONLY), device));
    }
    return {};
  }

  // A socket or FIFO in a read-only bind still reaches its other end. Through an overlay it is a
  // different inode, and reaches nothing, even if it appears after the lab has started.
  Result<sys::Fd> view(const Path& source) {
    std::error_code ignored;
    // The guest's files have already come through the overlay of the lab that holds its QEMU.
    if (spec_.real_root || !fs::is_directory(source, ignored))
      return sys::clone_tree(source, read_only());
    if (!empty_) {
      ESC_LET(empty_, sys::new_filesystem("tmpfs", {{"mode", "755"}, {"uid", "0"}, {"gid", "0"}},
                                          read_only()));
      ESC_TRY(park(empty_));
    }
    ESC_LET(const sys::Fd folder, sys::open_file(source, O_PATH));
    const std::string layers = sys::path_of(empty_).string() + ":" + sys::path_of(folder).string();
    auto overlay = sys::new_filesystem("overlay", {{"lowerdir", layers}}, read_only());
    if (overlay) return overlay;
    return fail("{}: {} (a folder with other mounts inside it must be named in parts)",
                source.string(), overlay.error().message);
  }

  Status extra_paths() {
    std::set<Path> real;  // a folder sorts before what it holds
    for (const Path& path : spec_.files) {
      ESC_TRY(model::check_extra_path(path));
      real.insert(fs::canonical(path));
    }
    for (const Path& path : real) {
      if (!covered(path)) ESC_TRY(add(view(path), path));
    }
    for (const Path& path : std::set(spec_.files.begin(), spec_.files.end())) {
      if (!covered(path)) parts_.fixed.push_back({.where = path, .link = fs::canonical(path)});
    }
    return {};
  }

  const Spec& spec_;
  Parts parts_;
  sys::Fd empty_;  // an overlay with no writable layer needs two
};

}  // namespace

Result<Parts> gather_parts(const Spec& spec, const Path& program_folder,
                           const sys::Fd& device_nodes) {
  return Gatherer(spec).gather(program_folder, device_nodes);
}

}  // namespace esc::lab
