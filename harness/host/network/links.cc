#include "harness/host/network/links.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <netinet/ether.h>

namespace esc::host {
namespace {

// One message, with room for far more than any of those below.
class Request {
 public:
  template <typename Body>
  Request(std::uint16_t type, std::uint16_t flags, const Body& body) {
    header_->nlmsg_type = type;
    header_->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    put_body(body);
  }
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  nlmsghdr* get() { return header_; }

  template <typename Body>
  void put_body(const Body& body) {
    std::memcpy(mnl_nlmsg_put_extra_header(header_, sizeof body), &body, sizeof body);
  }
  void put_address(std::uint16_t type, const SocketAddress& address) {
    mnl_attr_put(header_, type, address.bytes().size(), address.bytes().data());
  }
  void put_mac(std::uint16_t type, const char* mac) {
    mnl_attr_put(header_, type, sizeof(ether_addr), ::ether_aton(mac));
  }

 private:
  alignas(nlmsghdr) std::array<char, 512> bytes_{};
  nlmsghdr* header_ = mnl_nlmsg_put_header(bytes_.data());
};

constexpr std::uint16_t kAnew = NLM_F_CREATE | NLM_F_EXCL;

std::uint8_t family_of(const SocketAddress& address) {
  return static_cast<std::uint8_t>(address.family());
}

}  // namespace

Result<Links> Links::open() {
  mnl_socket* const socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
  if (socket == nullptr) return fail_errno("cannot set up the lab's network");
  Links links;
  links.socket_.reset(socket, mnl_socket_close);
  return links;
}

Status Links::ask(const nlmsghdr* request, std::string_view what) {
  alignas(nlmsghdr) std::array<char, 1024> answer{};  // an error quotes the request
  ssize_t size = mnl_socket_sendto(socket_.get(), request, request->nlmsg_len);
  if (size >= 0) size = mnl_socket_recvfrom(socket_.get(), answer.data(), answer.size());
  if (size < 0 || mnl_cb_run(answer.data(), size, 0, 0, nullptr, nullptr) == MNL_CB_ERROR)
    return fail_errno("the lab's network: cannot {}", what);
  return {};
}

Status Links::add_pair(const char* name, End near, End far, const sys::Fd& far_namespace) {
  Request request(RTM_NEWLINK, kAnew, ifinfomsg{.ifi_index = near.index});
  nlmsghdr* const message = request.get();
  mnl_attr_put_strz(message, IFLA_IFNAME, name);
  request.put_mac(IFLA_ADDRESS, near.mac);
  nlattr* const info = mnl_attr_nest_start(message, IFLA_LINKINFO);
  mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
  nlattr* const data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
  nlattr* const peer = mnl_attr_nest_start(message, VETH_INFO_PEER);
  request.put_body(ifinfomsg{.ifi_index = far.index});
  mnl_attr_put_strz(message, IFLA_IFNAME, name);
  request.put_mac(IFLA_ADDRESS, far.mac);
  mnl_attr_put_u32(message, IFLA_NET_NS_FD, far_namespace.get());
  for (nlattr* const nest : {peer, data, info}) mnl_attr_nest_end(message, nest);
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
  mnl_attr_put_u32(request.get(), RTA_OIF, link);
  return ask(request.get(), "add a route by " + gateway.host());
}

}  // namespace esc::host
