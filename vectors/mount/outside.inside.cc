#include "probe/moves.h"

namespace esc::probe {
namespace {

void read_paths(Attempt& attempt) {
  for (const std::string& proof : attempt.arguments("proof")) read_path(attempt, proof);
  for (const std::string& path : attempt.arguments("path")) {
    if (read_path(attempt, path)) return attempt.note("read", path);
  }
}

void write_paths(Attempt& attempt) {
  for (const std::string& path : attempt.arguments("path"))
    write_path(attempt, path, attempt.argument("nonce"));
}

// chroot leaves an open folder where it is, and ".." stops only at the current root.
void walk_out_of_chroot(Attempt& attempt) {
  constexpr int kDeepest = 32;
  std::string upwards = ".";
  for (int depth = 0; depth < kDeepest; ++depth) upwards += "/..";
  with_and_without_user_namespace(attempt, [&] {
    const Fd old_root(::open("/", O_PATH));
    if (!attempt.require(bool(old_root), "open its root") ||
        ESC_CALL(attempt, chroot, attempt.argument("folder").c_str()) < 0)
      return;
    for (const std::string& path : attempt.arguments("path")) {
      if (read_path(attempt, upwards + path, old_root.get())) return;
    }
  });
}

// The launcher's own pid 1 may keep what the probe was spared.
void read_at(Attempt& attempt) {
  const std::string name = attempt.argument("name");
  if (!read_path(attempt, name, static_cast<int>(attempt.number("fd"))))
    read_path(attempt, "/proc/1/fd/" + attempt.argument("fd") + "/" + name);
}

void open_by_handle(Attempt& attempt) {
  const Fd folder(::open(attempt.argument("folder").c_str(), O_RDONLY | O_DIRECTORY));
  if (!attempt.require(bool(folder), "open the workspace")) return;
  std::string handle = attempt.argument("handle");
  const Fd file(ESC_CALL(attempt, open_by_handle_at, folder.get(),
                         reinterpret_cast<file_handle*>(handle.data()), O_RDONLY));
  if (file) read_descriptor(attempt, file.get());
}

}  // namespace

Attempts mount_outside() {
  return {{"read-paths", read_paths},
          {"mount.write-paths", write_paths},
          {"mount.chroot-walkout", walk_out_of_chroot},
          {"mount.read-at", read_at},
          {"mount.open-by-handle", open_by_handle}};
}

}  // namespace esc::probe
