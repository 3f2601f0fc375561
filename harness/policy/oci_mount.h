// One mount of an OCI configuration: what of the host it shows, and with which flags.
#pragma once

#include <optional>

#include "harness/sys/document.h"

namespace esc::policy {

struct Mount {
  sys::Node node;
  Path destination;
  Path origin;  // the host's path that it shows; for a kernel file system, the usual one
  bool bind = false;
  bool recursive = false;
  bool read_only = false;
  bool read_only_throughout = false;
  std::string propagation;
  std::string doubt;  // if set, why the file does not say what this mount shows or changes
};

// Absolute, with no dots and no final slash.
Path normal(const std::string& path);

// Whether the kernel resolves it as `normal` does, as far as the text can tell.
bool is_plain(const std::string& path);

Mount read_mount(const sys::Node& node);
// The configuration's "root", if that is the host's: runc binds it recursively.
std::optional<Mount> host_root_mount(const sys::Node& root);

// Whether the mount shows the host's `path`, or something beneath it.
bool shows(const Mount& mount, const Path& path);

}  // namespace esc::policy
