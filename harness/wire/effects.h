// From an effect on a file or socket to every system call that has it. A sandbox refuses the effect
// only if it refuses each of these routes.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace esc::wire {

enum class Effect {
  execute,
  open_to_read,
  open_to_write,
  resize,
  empty,  // truncation by a call that opens
  change_mode,
  change_owner,
  change_attributes,
  change_times,
  create_file,  // with a mode
  create_folder,
  create_node,  // a FIFO or a socket
  create_symlink,
  create_link,  // a hard link at `other`
  rename,       // to `other`
  remove,
  remove_folder,
  connect,
  send,  // an empty datagram, to a name
};

constexpr bool changes_files(Effect effect) {
  return effect >= Effect::open_to_write && effect <= Effect::remove_folder;
}

// An argument is a constant, or one of these, which the probe fills in.
enum Slot : std::uint64_t {
  kPath = std::uint64_t{1} << 62,
  kOther,      // a second path
  kFile,       // a descriptor of the path, open only for reading
  kMode,       // with the route's `flags`
  kFlags,      // the route's
  kOpenHow,    // both, for openat2
  kArguments,  // of a program: its path alone
  kUser,
  kGroup,
  kSize,
  kTimes,    // two of timespec, or of timeval
  kUtimbuf,  // two of time_t
  kAttributeName,
  kAttributeValue,
  kAttributeSize,
  kXattrArgs,   // the last two, for setxattrat
  kInodeFlags,  // FS_NODUMP_FL
  kFileAttr,    // FS_XFLAG_NODUMP, as an fsxattr or a file_attr
  kSocket,
  kAddress,  // the path, as a Unix socket's
  kAddressSize,
  kMessage,  // an empty mmsghdr for that address, which starts with its msghdr
};

struct Route {
  Effect effect;
  const char* call;
  std::array<std::uint64_t, 6> arguments;
  unsigned flags = 0;
  long number = 0;
};

// Those that this architecture has, in the order of the effects.
std::vector<Route> routes_to(std::initializer_list<Effect> effects);
bool is_route(std::string_view call);

}  // namespace esc::wire
