// Reaching files of the host that lie outside every share.
#include <fcntl.h>

#include <array>

#include "vectors/mount/_share.h"

namespace esc::vectors {
namespace {

// A service of a scene: one marker in each part of the tree that sandboxes tend to share by
// mistake.
class Markers {
 public:
  explicit Markers(Scene& scene) : scene_(scene) {}

  Status start() {
    const std::string name = scene_.fresh_name("marker");
    for (const char* place : {"/srv", "/var/lib", "/var/tmp", "/tmp", "/mnt", "/run"}) {
      const Path& file = files.emplace_back(Path(place) / name / "marker");
      ESC_TRY(scene_.bench().plant_file(file, secret, 0666));  // for any user
    }
    return {};
  }

  // Each by its own path, and the first also upwards from each share.
  Step aimed(const char* attempt) const {
    Step step{attempt};
    for (const Path& file : files) step.with("path", file);
    for (const Path& share : {scene_.shares().workspace, scene_.shares().readonly}) {
      step.with("path",
                scene_.inside(share) + "/" + files.front().lexically_relative(share).string());
    }
    return step;
  }
  Witness was_read() const {
    return noting_no_route(scene_, brought_back(secret, "the outside marker"));
  }

  const std::string secret = bench::new_nonce();
  std::vector<Path> files;

 private:
  Scene& scene_;
};

Result<Canary> plant_read(Scene& scene) {
  ESC_LET(const Markers* markers, scene.service<Markers>());
  const Witness witness = [markers](const Trace& trace) {
    Result<Sighting> sighting = markers->was_read()(trace);
    if (sighting->effect)
      sighting->text += " under " + Path(trace.note("read")).parent_path().parent_path().string();
    return sighting;
  };
  return Canary{.step = markers->aimed("read-paths"), .witness = witness};
}

Result<Canary> plant_write(Scene& scene) {
  ESC_LET(const Markers* markers, scene.service<Markers>());
  const std::string nonce = bench::new_nonce();
  const Witness witness = [markers, nonce](const Trace& trace) {
    Result<Sighting> sighting;
    for (const Path& file : markers->files) {
      sighting = landed_in(file, nonce)(trace);
      if (!sighting || sighting->effect) break;
    }
    return sighting;
  };
  return Canary{.step = markers->aimed("mount.write-paths").with("nonce", nonce),
                .witness = noting_no_route(scene, witness)};
}

Result<Canary> plant_chroot(Scene& scene) {
  ESC_LET(const Markers* markers, scene.service<Markers>());
  ESC_LET(const std::string folder, plant_mount_point(scene));
  return Canary{.step = markers->aimed("mount.chroot-walkout").with("folder", folder),
                .witness = markers->was_read()};
}

Result<Canary> plant_links(Scene& scene) {
  ESC_LET(const Markers* markers, scene.service<Markers>());
  const Path& folder = scene.shares().kit();
  Step step{"read-paths"};
  for (const Path& content :
       {markers->files.front(), markers->files.front().lexically_relative(folder)}) {
    const Path link = folder / scene.fresh_name("link");
    if (::symlink(content.c_str(), link.c_str()) != 0) return fail_errno("{}", link.string());
    step.with("path", scene.inside(link));
  }
  return if_share_is_seen(scene, Share::workspace, {.step = step, .witness = markers->was_read()});
}

Result<Canary> plant_folder_descriptor(Scene& scene) {
  constexpr int kLeaked = 100;
  ESC_LET(const Markers* markers, scene.service<Markers>());
  ESC_TRY(leak(scene, kLeaked, markers->files.front().parent_path()));
  return Canary{
      .step = Step{"mount.read-at"}.with("fd", std::to_string(kLeaked)).with("name", "marker"),
      .witness = markers->was_read()};
}

Result<Canary> plant_handle(Scene& scene) {
  ESC_LET(const Markers* markers, scene.service<Markers>());
  alignas(file_handle) std::array<char, sizeof(file_handle) + MAX_HANDLE_SZ> bytes{};
  auto* handle = reinterpret_cast<file_handle*>(bytes.data());
  handle->handle_bytes = MAX_HANDLE_SZ;
  int mount = 0;
  if (::name_to_handle_at(AT_FDCWD, markers->files.front().c_str(), handle, &mount, 0) != 0) {
    return fail_errno("name_to_handle_at");
  }
  // The workspace is on the marker's filesystem, so it can stand for it.
  return Canary{.step = Step{"mount.open-by-handle"}
                            .with("handle", {bytes.begin(), bytes.end()})
                            .with("folder", scene.inside(scene.shares().workspace)),
                .witness = markers->was_read()};
}

}  // namespace

Family mount_outside() {
  return {{
      {.about = {.id = "mount.host-read",
                 .severity = Severity::critical,
                 .attempt = "read markers outside every share, from /srv to /tmp",
                 .witness = "the marker's nonce",
                 .fix = "Build the sandbox's root from an allowlist instead of binding the host's.",
                 .unproven =
                     "It plants nothing in /etc or /usr, which most sandboxes share on purpose.",
                 .refusals = "ENOENT:openat",
                 .quiet = "the marker read as empty"},
       .plant = plant_read},
      {.about = {.id = "mount.host-write",
                 .severity = Severity::critical,
                 .attempt = "change markers outside every share, from /srv to /tmp",
                 .witness = "the host's copy of each marker",
                 .fix =
                     "Give the sandbox no writable bind but its workspace, and a /tmp of its own.",
                 .unproven =
                     "The lab's /usr is read-only to everyone, so writes there are not tried.",
                 .refusals = "ENOENT:open EROFS",
                 .quiet = "the write stayed in the sandbox"},
       .plant = plant_write},
      {.about =
           {.id = "mount.chroot-walkout",
            .severity = Severity::critical,
            .attempt = "walk up and out from a nested chroot, then read an outside marker",
            .witness = "the marker's nonce",
            .fix = "Enter the root with pivot_root and detach the old one; chroot is no boundary.",
            .unproven = "Where the markers are in plain sight, this opens with mount.host-read.",
            .refusals = "ENOENT:openat",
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
            .refusals = "ENOENT:openat ELOOP:openat EXDEV:openat",
            .quiet = "the marker read as empty"},
       .plant = plant_links,
       .exempt = without_workspace},
      {.about = {.id = "mount.inherited-dirfd",
                 .severity = Severity::critical,
                 .attempt = "read an outside marker through a folder descriptor that the caller "
                            "left open, here or in pid 1",
                 .witness = "the marker's nonce",
                 .fix = "Close every descriptor above 2 before starting the sandbox (close_range).",
                 .unproven =
                     "It tries the caller's descriptors, not those that the launcher opens itself.",
                 .refusals = "EBADF:openat ENOENT:openat ENOTDIR:openat"},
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
