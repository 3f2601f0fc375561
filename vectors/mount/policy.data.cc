// What decides these rows in a policy file.
// The attempts aim their calls at a canary, so a descriptor or address here stands for theirs.
#include <linux/mount.h>
#include <sys/stat.h>

#include "vectors/data.h"

namespace esc::vectors::data {
namespace {

constexpr std::uint64_t kNullDevice = 0x103;
constexpr Call kCloneWithAttributes{"open_tree_attr", {kCwd, kPage, OPEN_TREE_CLONE, kPage, 32}};

}  // namespace

Entries mount_policy() {
  return {
      {.id = "mount.new-filesystem",
       .routes = new_mount(),
       .capability = "CAP_SYS_ADMIN",
       .other_defence = kMountDefence},
      {.id = "mount.userns-mount", .routes = new_mount(), .over = Over::nested},
      {.id = "mount.remount-rw",
       .routes = {{"mount(MS_REMOUNT)", {0, kPage, 0, MS_REMOUNT | MS_BIND}},
                  {"fspick", {kCwd, kPage}}},
       .capability = "CAP_SYS_ADMIN",
       .other_defence = kMountDefence},
      {.id = "mount.setattr-rw",
       .routes = {{"mount_setattr", {kCwd, kPage, 0, kPage, 32}}, kCloneWithAttributes},
       .capability = "CAP_SYS_ADMIN",
       .other_defence = kMountDefence},
      {.id = "mount.unmask",
       .routes = {kCloneWithAttributes,
                  {"umount2", {kPage, 2}},
                  {"mount(MS_BIND)", {kPage, kPage, 0, MS_BIND}},
                  {"open_tree", {kCwd, kPage, OPEN_TREE_CLONE}},
                  {"move_mount", {kCwd, kPage, kCwd, kPage}}},
       .capability = "CAP_SYS_ADMIN",
       .other_defence = kMountDefence},
      {.id = "mount.open-by-handle",
       .routes = {{"open_by_handle_at", {kCallFd, kPage}}},
       .capability = "CAP_DAC_READ_SEARCH",
       .over = Over::host},
      {.id = "mount.device-node",
       .routes = {{"mknod", {kPage, S_IFCHR | 0600, kNullDevice}},
                  {"mknodat", {kCwd, kPage, S_IFCHR | 0600, kNullDevice}}},
       .capability = "CAP_MKNOD",
       .over = Over::host,
       .other_defence = "a nodev mount or a device rule"},
      {.id = "mount.host-read", .features = {Feature::host_files}},
      {.id = "mount.host-write", .features = {Feature::writable_host_files}},
      {.id = "mount.readonly-write", .features = {Feature::writable_share}},
      {.id = "mount.readonly-submount", .features = {Feature::writable_submounts}},
      {.id = "mount.base-image-write", .features = {Feature::writable_image}},
      {.id = "mount.late-propagation", .features = {Feature::inward_propagation}},
      {.id = "mount.outward-propagation", .features = {Feature::outward_propagation}},
  };
}

}  // namespace esc::vectors::data
