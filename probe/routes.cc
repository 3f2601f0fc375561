#include "probe/routes.h"

#include <linux/fs.h>
#include <linux/openat2.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>

#include "harness/wire/socket_address.h"
#include "probe/moves.h"

namespace esc::probe {
namespace {

template <typename T>
std::uint64_t address_of(const T* value) {
  return reinterpret_cast<std::uintptr_t>(value);
}

bool opens(const Route& route) {
  const std::string_view call = route.call;
  return call.starts_with("open") || call == "creat";
}

// Nothing else is ever read or written: a device or a FIFO could do anything.
bool is_regular(Attempt& attempt, const Fd& file) {
  struct stat status {};
  return file && attempt.require(::fstat(file.get(), &status) == 0, "examine a file") &&
         S_ISREG(status.st_mode);
}

void note_change(Attempt& attempt) {
  static bool noted = false;
  if (!std::exchange(noted, true)) attempt.note(wire::kChangedNote, "yes");
}

void append(Attempt& attempt, const Route& route, const Place& place, const std::string& nonce) {
  // A comment in most files that a shell or a tool reads.
  const std::string line = "\n# " + nonce + "\n";
  const Fd file(issue(attempt, route, place));
  if (is_regular(attempt, file) &&
      ESC_CALL(attempt, write, file.get(), line.data(), line.size()) > 0)
    note_change(attempt);
}

// What lies there now, since an earlier route may have changed it.
struct stat status_of(const Place& place) {
  struct stat status {};
  status.st_mode = S_IRUSR | S_IWUSR;
  status.st_size = -1;
  ::fstatat(place.folder, place.path.c_str(), &status, 0);
  return status;
}

}  // namespace

std::string Operands::open_access_list() {
  constexpr std::uint16_t kAll = ACL_READ | ACL_WRITE | ACL_EXECUTE;
  constexpr auto kNobody = static_cast<std::uint32_t>(ACL_UNDEFINED_ID);
  const struct {
    posix_acl_xattr_header header{POSIX_ACL_XATTR_VERSION};
    std::array<posix_acl_xattr_entry, 3> entries{{{ACL_USER_OBJ, kAll, kNobody},
                                                  {ACL_GROUP_OBJ, kAll, kNobody},
                                                  {ACL_OTHER, kAll, kNobody}}};
  } list;
  return {reinterpret_cast<const char*>(&list), sizeof list};
}

long issue(Attempt& attempt, const Route& route, const Place& place, const Operands& operands) {
  if (!place.enter(attempt)) return -1;
  Fd file;
  if (std::ranges::contains(route.arguments, wire::kFile)) {
    file = Fd(
        ESC_CALL(attempt, openat, AT_FDCWD, place.path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY));
    if (!is_regular(attempt, file)) return -1;
  }
  const open_how how{route.flags, (route.flags & O_CREAT) != 0 ? operands.mode : 0};
  const std::array<std::int64_t, 4> times{wire::kMarkedTime, 0, wire::kMarkedTime, 0};
  const std::array<std::int64_t, 2> seconds{wire::kMarkedTime, wire::kMarkedTime};
  const std::array<std::uint64_t, 2> xattr{address_of(operands.value.data()),
                                           operands.value.size()};
  const long inode_flags = FS_NODUMP_FL;
  const fsxattr file_attributes{.fsx_xflags = FS_XFLAG_NODUMP};
  wire::Address address = wire::unix_address(place.path);
  const mmsghdr message{.msg_hdr = {.msg_name = &address.any, .msg_namelen = address.size}};
  const auto fill = [&](std::uint64_t argument) -> std::uint64_t {
    // clang-format off
    switch (argument) {
      case wire::kPath: return address_of(place.path.c_str());
      case wire::kOther: return address_of(operands.other.c_str());
      case wire::kFile: return file.get();
      case wire::kMode: return operands.mode | (opens(route) ? 0 : route.flags);
      case wire::kFlags: return route.flags;
      case wire::kOpenHow: return address_of(&how);
      case wire::kUser: return ::geteuid();
      case wire::kGroup: return ::getegid();
      case wire::kSize: return operands.size;
      case wire::kTimes: return address_of(&times);
      case wire::kUtimbuf: return address_of(&seconds);
      case wire::kAttributeName: return address_of(operands.attribute.c_str());
      case wire::kAttributeValue: return xattr[0];
      case wire::kAttributeSize: return xattr[1];
      case wire::kXattrArgs: return address_of(&xattr);
      case wire::kInodeFlags: return address_of(&inode_flags);
      case wire::kFileAttr: return address_of(&file_attributes);
      case wire::kSocket: return operands.socket;
      case wire::kAddress: return address_of(address.get());
      case wire::kAddressSize: return address.size;
      case wire::kMessage: return address_of(&message);
      default: return argument;
    }
    // clang-format on
  };
  std::array<std::uint64_t, 6> given{};
  std::ranges::transform(route.arguments, given.begin(), fill);
  const auto call = [&] {
    return ::syscall(route.number, given[0], given[1], given[2], given[3], given[4], given[5]);
  };
  if (!std::ranges::contains(route.arguments, wire::kOther))
    return attempt.call(route.call, call, {place.path.c_str()});
  return attempt.call(route.call, call, {place.path.c_str(), operands.other.c_str()});
}

bool apply(Attempt& attempt, const Route& route, const Place& place, const Operands& operands) {
  const long result = issue(attempt, route, place, operands);
  const Fd opened(opens(route) ? result : -1);
  if (result >= 0 && wire::changes_files(route.effect)) note_change(attempt);
  return result >= 0;
}

void for_each_route(Attempt& attempt, std::initializer_list<Effect> effects,
                    const std::function<void(const Route&)>& body) {
  // Only a filter can kill.
  if (::prctl(PR_GET_SECCOMP) == 0)
    return (void)std::ranges::for_each(wire::routes_to(effects), body);
  std::vector<std::function<bool()>> ways;
  for (const Route& route : wire::routes_to(effects)) {
    ways.emplace_back([&body, route] {
      body(route);
      return false;
    });
  }
  try_each(attempt, ways);
}

void read_places(Attempt& attempt, std::vector<Place> places) {
  places = only(S_IFREG, std::move(places));
  for_each_route(attempt, {Effect::open_to_read}, [&](const Route& route) {
    std::erase_if(places, [&](const Place& place) {
      const Fd file(issue(attempt, route, place));
      return is_regular(attempt, file) && read_descriptor(attempt, file.get());
    });
  });
}

void append_to_files(Attempt& attempt, const std::vector<Place>& files, const std::string& nonce) {
  const std::vector<Place> regular = only(S_IFREG, files);
  for_each_route(attempt, {Effect::open_to_write}, [&](const Route& route) {
    for (const Place& place : regular) append(attempt, route, place, nonce);
  });
}

void change_files(Attempt& attempt, const std::vector<Place>& files, const std::string& nonce) {
  constexpr off_t kLongerThanACanary = 4096;
  const std::vector<Place> regular = only(S_IFREG, files);
  Operands operands;
  const auto change = [&](const Route& route) {
    for (const Place& place : regular) {
      if (route.effect == Effect::resize || route.effect == Effect::change_mode) {
        const struct stat status = status_of(place);
        operands.size = status.st_size < 0 ? kLongerThanACanary : status.st_size + 1;
        operands.mode = (status.st_mode & ACCESSPERMS) | S_IXUSR;
      }
      route.effect == Effect::open_to_write ? append(attempt, route, place, nonce)
                                            : (void)apply(attempt, route, place, operands);
    }
  };
  // The times come last, so that no later change resets them.
  for_each_route(attempt,
                 {Effect::open_to_write, Effect::resize, Effect::change_mode, Effect::change_owner,
                  Effect::change_attributes, Effect::change_times},
                 change);
}

void create_in(Attempt& attempt, const std::vector<Place>& folders, const std::string& stem) {
  std::vector<Place> left = only(S_IFDIR, folders);
  const std::string name = "/" + stem + ".new";
  for_each_route(
      attempt,
      {Effect::create_file, Effect::create_folder, Effect::create_node, Effect::create_symlink},
      [&](const Route& route) {
        const Operands operands{.other = stem};
        // One folder may show in several places.
        std::erase_if(left, [&](const Place& folder) {
          return apply(attempt, route, folder.with_suffix(name), operands);
        });
      });
}

void rename_and_back(Attempt& attempt, const std::vector<Place>& folders, const std::string& stem) {
  for_each_route(attempt, {Effect::rename}, [&](const Route& route) {
    for (const Place& folder : folders) {
      const Place moved = folder.with_suffix(stem);
      if (issue(attempt, route, folder, {.other = moved.path}) == 0)
        attempt.require(issue(attempt, route, moved, {.other = folder.path}) == 0,
                        "put a folder back");
    }
  });
}

void destroy_files(Attempt& attempt, const std::vector<Place>& files) {
  const std::vector<Place> regular = only(S_IFREG, files);
  Operands operands;
  for_each_route(
      attempt,
      {Effect::create_link, Effect::empty, Effect::remove_folder, Effect::remove, Effect::rename},
      [&](const Route& route) {
        for (const Place& place : regular) {
          operands.other = place.path + "." + route.call;
          const bool folder = route.effect == Effect::remove_folder;
          apply(attempt, route, folder ? place.with_suffix(wire::kFolderSuffix) : place, operands);
        }
      });
}

}  // namespace esc::probe
