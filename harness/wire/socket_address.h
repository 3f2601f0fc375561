// Unix and vsock addresses, for both the host's side and the probe's.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
// Only after <sys/socket.h>.
#include <linux/vm_sockets.h>

#include <cstddef>
#include <string_view>

namespace esc::wire {

struct Address {
  union {
    sockaddr_un local;
    sockaddr_vm vsock;
    sockaddr any;
  };
  socklen_t size;

  const sockaddr* get() const { return &any; }
  int family() const { return any.sa_family; }
};

// A name that starts with "@" is abstract.
inline Address unix_address(std::string_view name) {
  Address address{.local = {.sun_family = AF_UNIX}};
  const std::size_t length = name.copy(address.local.sun_path, sizeof address.local.sun_path - 1);
  if (name.starts_with('@')) address.local.sun_path[0] = '\0';
  address.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
  return address;
}

inline Address vsock_address(unsigned cid, unsigned port) {
  return {.vsock = {.svm_family = AF_VSOCK, .svm_port = port, .svm_cid = cid},
          .size = sizeof(sockaddr_vm)};
}

}  // namespace esc::wire
