// A guest that the harness supplies to a VMM, as the target file declares it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/sys/files.h"
#include "harness/sys/names.h"

namespace esc::model {

// What the guest does to make its VMM exit.
enum class Shutdown { reboot, poweroff };
constexpr auto names(Shutdown) { return sys::Names<2>{"reboot", "poweroff"}; }

// The guest's end of a link, in one address family. Both are empty if it has none.
struct GuestAddress {
  std::string address;  // ADDRESS/PREFIX
  std::string gateway;
};

// What each launch's folder holds, beside the configuration files. {guest_NAME} is the path of
// each.
inline constexpr const char* kGuestKernel = "kernel";
inline constexpr const char* kGuestInitrd = "initrd";
inline constexpr const char* kGuestImage = "image";

// The one image that every launch's folder shows.
inline constexpr const char* kSharedGuestImage = "/lab/scratch/.guest/image";

// Strings may hold placeholders.
struct Guest {
  std::vector<Path> config;
  std::string folder;
  std::string console;
  Shutdown shutdown = Shutdown::reboot;
  Path kernel;             // empty for the cached one
  Path modules;            // of `kernel`: its lib/modules/RELEASE
  std::string image_type;  // the file system of the user's own image; empty for a blank one
  std::string tap;         // empty unless the harness makes it
  std::string netns;
  GuestAddress four;
  GuestAddress six;
  std::map<std::string, std::string> shares;  // by tag, where the guest mounts it
};

}  // namespace esc::model
