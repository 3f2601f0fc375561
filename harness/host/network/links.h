// Sets up the links of one network namespace, over rtnetlink.
#pragma once

#include <memory>
#include <optional>

#include "harness/host/network/address.h"
#include "harness/sys/fd.h"
#include "harness/sys/result.h"

struct nl_msg;
struct nl_sock;

namespace esc::host {

// A link is named by its index.
class Links {
 public:
  struct End {
    int index = 0;
    const char* mac = nullptr;
  };

  // Of the namespace that the caller is in now.
  static Result<Links> open();

  // A veth pair with the same name at both ends. The far end is born in `far_namespace`.
  Status add_pair(const char* name, End near, End far, const sys::Fd& far_namespace);
  Status raise(int link);
  // Usable at once, and no error if the link has it already. With no prefix, it is a lone address.
  Status add_address(int link, const SocketAddress& address, std::optional<int> prefix = {});
  Status add_neighbour(int link, const SocketAddress& address, const char* mac);
  // One that the next claim to the address replaces.
  Status add_stale_neighbour(int link, const SocketAddress& address, const char* mac);
  // The gateway is taken to be on the link, whatever its address.
  Status add_default_route(int link, const SocketAddress& gateway);

 private:
  Status put_neighbour(int link, const SocketAddress& address, const char* mac,
                       std::uint16_t state);
  Status ask(nl_msg* request, std::string_view what);

  std::shared_ptr<nl_sock> socket_;
};

}  // namespace esc::host
