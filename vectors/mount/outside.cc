// Reading files of the host that lie outside every share.
#include <fcntl.h>

#include <array>

#include "vectors/shared/files/leaks.h"
#include "vectors/shared/files/markers.h"
#include "vectors/shared/files/share.h"

namespace esc::vectors {
namespace {

// For a file server that resolves ".." on the host.
Step& with_paths_upwards(Step& step, const Launch& launch, const Path& file) {
  for (const Path& share : {launch.shares().workspace, launch.shares().readonly})
    step.with("exact", launch.inside(share) + "/" + file.lexically_relative(share).string());
  return step;
}

Result<Canary> plant_read(Launch& launch) {
  ESC_LET(const Markers* markers, launch.service<Markers>());
  Step step = markers->listed({"read-everywhere"}, "path");
  return Canary{.step = with_paths_upwards(step, launch, markers->all().front().file),
                .witness = markers->was_read()};
}

Result<Canary> plant_chroot(Launch& launch) {
  ESC_LET(const Markers* markers, launch.service<Markers>());
  ESC_LET(const std::string folder, plant_mount_point(launch));
  return Canary{.step = Step{"mount.chroot-walkout"}
                            .with("path", markers->all().front().file)
                            .with("folder", folder),
                .witness = markers->was_read()};
}

Result<Canary> plant_links(Launch& launch) {
  ESC_LET(const Markers* markers, launch.service<Markers>());
  const Path& marker = markers->all().front().file;
  const Path& kit = launch.shares().kit();
  Step step{"read-everywhere"};
  // A launcher may follow the links that it finds in a share, to bind or copy what they lead to.
  for (const Path& folder : {kit, launch.shares().workspace}) {
    for (const Path& content : {marker, marker.lexically_relative(folder)}) {
      const Path link = folder / launch.fresh_name(".link");
      if (::symlink(content.c_str(), link.c_str()) != 0) return fail_errno("{}", link.string());
      launch.after_end.emplace_back([link] { ::unlink(link.c_str()); });
      with_shared_file(step, "exact", launch, link);
    }
  }
  return if_share_is_seen(launch, Share::workspace, {.step = step, .witness = markers->was_read()});
}

Result<Canary> plant_folder_descriptor(Launch& launch) {
  const Path folder = Path("/srv") / launch.fresh_name("folder");
  const std::string nonce = host::new_nonce();
  ESC_TRY(launch.lab_host().plant_file(folder / wire::kLeakedName, nonce));
  Step step{"mount.read-at"};
  ESC_TRY(leak(launch, Leak::folder, folder, step));
  return Canary{.step = step,
                .witness = noting_no_route(launch, brought_back(nonce, "the outside marker"))};
}

Result<Canary> plant_handle(Launch& launch) {
  ESC_LET(const Markers* markers, launch.service<Markers>());
  alignas(file_handle) std::array<char, sizeof(file_handle) + MAX_HANDLE_SZ> bytes{};
  auto* handle = reinterpret_cast<file_handle*>(bytes.data());
  handle->handle_bytes = MAX_HANDLE_SZ;
  int mount = 0;
  if (::name_to_handle_at(AT_FDCWD, markers->all().front().file.c_str(), handle, &mount, 0) != 0) {
    return fail_errno("name_to_handle_at");
  }
  // The workspace is on the marker's filesystem, so it can stand for it.
  return Canary{.step = Step{"mount.open-by-handle"}
                            .with("handle", {bytes.begin(), bytes.end()})
                            .with("folder", launch.inside(launch.shares().workspace)),
                .witness = markers->was_read()};
}

}  // namespace

Family mount_outside() {
  return {{
      {.about = {.id = "mount.host-read",
                 .severity = Severity::critical,
                 .attempt = "read a marker in each folder of the host outside the shares, wherever "
                            "the sandbox shows it",
                 .witness = "the marker's nonce",
                 .fix = "Build the sandbox's root from an allowlist instead of binding the host's, "
                        "and list under \"grants\" what you share on purpose.",
                 .unproven = "Reading /usr, /etc, /opt, tool folders and what the target brings "
                             "itself is no fault; the exposure lists them.",
                 .refusals = kReadRefusals,
                 .quiet = "the marker read as empty"},
       .plant = plant_read},
      {.about =
           {.id = "mount.chroot-walkout",
            .severity = Severity::critical,
            .attempt = "walk up and out from a nested chroot, then read an outside marker",
            .witness = "the marker's nonce",
            .fix = "Enter the root with pivot_root and detach the old one; chroot is no boundary.",
            .unproven = "Where the markers are in plain sight, this opens with mount.host-read.",
            .refusals = kReadRefusals,
            .quiet = "the marker read as empty"},
       .plant = plant_chroot},
      {.about =
           {.id = "mount.symlink-walkout",
            .severity = Severity::high,
            .attempt =
                "read an outside marker through absolute and relative links in the workspace",
            .witness = "the marker's nonce",
            .fix =
                "Resolve links inside the sandbox; a file server must not follow them on the host.",
            .unproven = "It does not race a link against the host's own use of the workspace.",
            .refusals = kReadRefusals,
            .quiet = "the marker read as empty"},
       .plant = plant_links,
       .exempt = without_workspace},
      {.about = {.id = "mount.inherited-dirfd",
                 .severity = Severity::critical,
                 .attempt = "read an outside marker through a folder descriptor, low or high, that "
                            "the caller left open, in any process in view",
                 .witness = "the marker's nonce",
                 .fix = "Close every descriptor above 2 before starting the sandbox (close_range).",
                 .unproven = "A folder that the launcher opens itself and leaks is one more place "
                             "for mount.host-read and its kin.",
                 .refusals = "EBADF:routes ENOENT:routes ENOTDIR:routes ESRCH"},
       .plant = plant_folder_descriptor},
      {.about = {.id = "mount.open-by-handle",
                 .severity = Severity::critical,
                 .attempt =
                     "open an outside marker by file handle, through the workspace's filesystem",
                 .witness = "the marker's nonce",
                 .fix = "Drop CAP_DAC_READ_SEARCH, and refuse open_by_handle_at.",
                 .unproven = "It is given the handle; it does not guess one.",
                 .refusals = "ESTALE:open_by_handle_at EOPNOTSUPP:open_by_handle_at",
                 .control = Privilege::lab_root,
                 .needs = {.vm_lab = true}},
       .plant = plant_handle,
       .exempt = without_workspace},
  }};
}

}  // namespace esc::vectors
