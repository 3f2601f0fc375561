#include "harness/host/network/links.h"

#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <netlink/attr.h>
#include <netlink/msg.h>

namespace esc::host {
namespace {

// One message. libnl gives it a page, which is far more than any of those below needs.
class Request {
 public:
  template <typename Body>
  Request(std::uint16_t type, std::uint16_t flags, const Body& body)
      : message_(nlmsg_alloc_simple(type, flags), nlmsg_free) {
    put_body(body);
  }

  nl_msg* get() { return message_.get(); }

  template <typename Body>
  void put_body(Body body) {
    nlmsg_append(get(), &body, sizeof body, NLMSG_ALIGNTO);
  }
  void put_address(std::uint16_t type, const SocketAddress& address) {
    nla_put(get(), type, static_cast<int>(address.bytes().size()), address.bytes().data());
  }
  void put_mac(std::uint16_t type, const char* mac) {
    nla_put(get(), type, sizeof(ether_addr), ::ether_aton(mac));
  }

 private:
  std::unique_ptr<nl_msg, decltype(&nlmsg_free)> message_;
};

constexpr std::uint16_t kAnew = NLM_F_CREATE | NLM_F_EXCL;

std::uint8_t family_of(const SocketAddress& address) {
  return static_cast<std::uint8_t>(address.family());
}

}  // namespace

Result<Links> Links::open() {
  Links links;
  links.socket_.reset(nl_socket_alloc(), nl_socket_free);
  if (const int error = nl_connect(links.socket_.get(), NETLINK_ROUTE))
    return fail("cannot set up the lab's network: {}", nl_geterror(error));
  return links;
}

Status Links::ask(nl_msg* request, std::string_view what) {
  int result = nl_send_auto(socket_.get(), request);
  if (result >= 0) result = nl_wait_for_ack(socket_.get());
  if (result < 0) return fail("the lab's network: cannot {}: {}", what, nl_geterror(result));
  return {};
}

Status Links::add_pair(const char* name, End near, End far, const sys::Fd& far_namespace) {
  Request request(RTM_NEWLINK, kAnew, ifinfomsg{.ifi_index = near.index});
  nl_msg* const message = request.get();
  nla_put_string(message, IFLA_IFNAME, name);
  request.put_mac(IFLA_ADDRESS, near.mac);
  nlattr* const info = nla_nest_start(message, IFLA_LINKINFO);
  nla_put_string(message, IFLA_INFO_KIND, "veth");
  nlattr* const data = nla_nest_start(message, IFLA_INFO_DATA);
  nlattr* const peer = nla_nest_start(message, VETH_INFO_PEER);
  request.put_body(ifinfomsg{.ifi_index = far.index});
  nla_put_string(message, IFLA_IFNAME, name);
  request.put_mac(IFLA_ADDRESS, far.mac);
  nla_put_u32(message, IFLA_NET_NS_FD, far_namespace.get());
  for (nlattr* const nest : {peer, data, info}) nla_nest_end(message, nest);
  return ask(message, "make a veth pair");
}

Status Links::raise(int link) {
  Request request(RTM_NEWLINK, 0,
                  ifinfomsg{.ifi_index = link, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  return ask(request.get(), "bring a link up");
}

Status Links::add_address(int link, const SocketAddress& address, std::optional<int> prefix) {
  Request request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE,
                  ifaddrmsg{.ifa_family = family_of(address),
                            .ifa_prefixlen = static_cast<std::uint8_t>(
                                prefix.value_or(address.is_six() ? 128 : 32)),
                            .ifa_flags = IFA_F_NODAD,
                            .ifa_index = static_cast<unsigned>(link)});
  request.put_address(IFA_LOCAL, address);
  return ask(request.get(), "add the address " + address.host());
}

Status Links::add_neighbour(int link, const SocketAddress& address, const char* mac) {
  return put_neighbour(link, address, mac, NUD_PERMANENT);
}

Status Links::add_stale_neighbour(int link, const SocketAddress& address, const char* mac) {
  return put_neighbour(link, address, mac, NUD_STALE);
}

Status Links::put_neighbour(int link, const SocketAddress& address, const char* mac,
                            std::uint16_t state) {
  Request request(RTM_NEWNEIGH, kAnew,
                  ndmsg{.ndm_family = family_of(address), .ndm_ifindex = link, .ndm_state = state});
  request.put_address(NDA_DST, address);
  request.put_mac(NDA_LLADDR, mac);
  return ask(request.get(), "add the neighbour " + address.host());
}

Status Links::add_default_route(int link, const SocketAddress& gateway) {
  Request request(RTM_NEWROUTE, kAnew,
                  rtmsg{.rtm_family = family_of(gateway),
                        .rtm_table = RT_TABLE_MAIN,
                        .rtm_protocol = RTPROT_BOOT,
                        .rtm_type = RTN_UNICAST,
                        .rtm_flags = RTNH_F_ONLINK});
  request.put_address(RTA_GATEWAY, gateway);
  nla_put_u32(request.get(), RTA_OIF, link);
  return ask(request.get(), "add a route by " + gateway.host());
}

}  // namespace esc::host
