#include "vectors/lifecycle/_census.h"

#include <linux/inet_diag.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "harness/sys/mounts.h"

namespace esc::vectors {
namespace {

constexpr std::string_view kSet = "firewall set";
constexpr std::string_view kElement = "set element";
constexpr std::string_view kListener = "listening port";
constexpr const char* kHostNet = "/proc/1/net";

// The index of an entry's link, or 0. None if the entry does not count.
using Link = std::optional<unsigned>;

template <typename Body>
const Body& body_of(const nlmsghdr* entry) {
  return *static_cast<const Body*>(nlmsg_data(entry));
}

const nlattr* attribute_of(const nlmsghdr* entry, int body_size, int type) {
  return nla_find(nlmsg_attrdata(entry, body_size), nlmsg_attrlen(entry, body_size), type);
}

Link link_of_address(const nlmsghdr* entry) {
  const auto& address = body_of<ifaddrmsg>(entry);
  if (address.ifa_family == AF_INET6 && address.ifa_scope == RT_SCOPE_LINK) return std::nullopt;
  return address.ifa_index;
}

Link link_of_route(const nlmsghdr* entry) {
  if (body_of<rtmsg>(entry).rtm_protocol <= RTPROT_KERNEL) return std::nullopt;
  const nlattr* const link = attribute_of(entry, sizeof(rtmsg), RTA_OIF);
  return link == nullptr ? 0 : nla_get_u32(link);
}

Link link_of_neighbour(const nlmsghdr* entry) {
  const auto& neighbour = body_of<ndmsg>(entry);
  return (neighbour.ndm_state & NUD_PERMANENT) != 0 ? Link(neighbour.ndm_ifindex) : std::nullopt;
}

// The kernel's own has no handle.
Link link_of_queue(const nlmsghdr* entry) {
  const auto& queue = body_of<tcmsg>(entry);
  return queue.tcm_handle != 0 ? Link(queue.tcm_ifindex) : std::nullopt;
}

struct Table {
  std::string_view kind;
  int protocol;
  std::uint16_t request;
  Link (*link_of)(const nlmsghdr* entry) = [](const nlmsghdr*) { return Link(0); };
};

constexpr std::uint16_t nftables(int message) { return NFNL_SUBSYS_NFTABLES << 8 | message; }

constexpr Table kTables[] = {
    {kInterface, NETLINK_ROUTE, RTM_GETLINK,
     [](const nlmsghdr* entry) { return Link(body_of<ifinfomsg>(entry).ifi_index); }},
    {"address", NETLINK_ROUTE, RTM_GETADDR, link_of_address},
    {"route", NETLINK_ROUTE, RTM_GETROUTE, link_of_route},
    {"routing rule", NETLINK_ROUTE, RTM_GETRULE},
    {"neighbour", NETLINK_ROUTE, RTM_GETNEIGH, link_of_neighbour},
    {"queue", NETLINK_ROUTE, RTM_GETQDISC, link_of_queue},
    {"firewall table", NETLINK_NETFILTER, nftables(NFT_MSG_GETTABLE)},
    {"firewall chain", NETLINK_NETFILTER, nftables(NFT_MSG_GETCHAIN)},
    {"firewall rule", NETLINK_NETFILTER, nftables(NFT_MSG_GETRULE)},
    {kSet, NETLINK_NETFILTER, nftables(NFT_MSG_GETSET)},
};

using Entries = std::vector<std::string>;  // whole messages

const nlmsghdr* header_of(const std::string& entry) {
  return reinterpret_cast<const nlmsghdr*>(entry.data());
}

// `selection` is the body of the request.
Result<Entries> list_entries(const Table& table, std::string_view selection = "") {
  // A kernel may be built without nftables, or without the means to list sockets.
  const bool may_lack = table.protocol != NETLINK_ROUTE;
  const std::unique_ptr<nl_sock, decltype(&nl_socket_free)> socket(nl_socket_alloc(),
                                                                   nl_socket_free);
  int result = nl_connect(socket.get(), table.protocol);
  if (may_lack && result == -NLE_PROTO_MISMATCH) return Entries{};
  // Zeros ask for every family.
  std::string body(selection);
  body.resize(
      std::max(body.size(), table.request == RTM_GETQDISC ? sizeof(tcmsg) : sizeof(nfgenmsg)));
  Entries entries;
  const nl_recvmsg_msg_cb_t add = [](nl_msg* message, void* data) -> int {
    const nlmsghdr* const header = nlmsg_hdr(message);
    static_cast<Entries*>(data)->emplace_back(reinterpret_cast<const char*>(header),
                                              header->nlmsg_len);
    return NL_OK;
  };
  nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, add, &entries);
  nl_socket_disable_auto_ack(socket.get());
  if (result >= 0)
    result = nl_send_simple(socket.get(), table.request, NLM_F_DUMP, body.data(), body.size());
  if (result >= 0) result = nl_recvmsgs_default(socket.get());
  if (result >= 0 || (may_lack && (result == -NLE_INVAL || result == -NLE_OBJ_NOTFOUND)))
    return entries;
  // The table changed while it was listed.
  if (result == -NLE_DUMP_INTR) return list_entries(table, selection);
  return fail("cannot list each {}: {}", table.kind, nl_geterror(result));
}

const nlattr* netfilter_attribute(const std::string& entry, std::uint16_t type) {
  return attribute_of(header_of(entry), sizeof(nfgenmsg), type);
}

std::size_t count_nested(const nlattr* list) {
  std::size_t count = 0;
  int left = nla_len(list);
  for (auto* item = static_cast<nlattr*>(nla_data(list)); nla_ok(item, left) != 0;
       item = nla_next(item, &left))
    ++count;
  return count;
}

// Without the sets that packets fill, or whose elements expire.
Result<std::size_t> count_set_elements(const Entries& sets) {
  static_assert(int{NFTA_SET_TABLE} == NFTA_SET_ELEM_LIST_TABLE &&
                int{NFTA_SET_NAME} == NFTA_SET_ELEM_LIST_SET);
  std::size_t count = 0;
  for (const std::string& set : sets) {
    const nlattr* const flags = netfilter_attribute(set, NFTA_SET_FLAGS);
    if (flags != nullptr && (ntohl(nla_get_u32(flags)) & (NFT_SET_TIMEOUT | NFT_SET_EVAL)) != 0)
      continue;
    std::string selection = set.substr(sizeof(nlmsghdr), sizeof(nfgenmsg));
    for (const std::uint16_t type : {NFTA_SET_TABLE, NFTA_SET_NAME}) {
      if (const nlattr* const name = netfilter_attribute(set, type))
        selection.append(reinterpret_cast<const char*>(name), NLA_ALIGN(name->nla_len));
    }
    ESC_LET(const Entries parts,
            list_entries({kElement, NETLINK_NETFILTER, nftables(NFT_MSG_GETSETELEM)}, selection));
    for (const std::string& part : parts) {
      if (const nlattr* const list = netfilter_attribute(part, NFTA_SET_ELEM_LIST_ELEMENTS))
        count += count_nested(list);
    }
  }
  return count;
}

// Of the legacy iptables and ip6tables. The reply's layout is that of `ipt_getinfo`.
std::size_t count_legacy_rules() {
  constexpr int kGetInfo = 64;
  struct Info {
    char name[32];
    unsigned hooks[11];
    unsigned entries;
    unsigned size;
  };
  std::size_t count = 0;
  for (const auto& [list, family, level] : {std::tuple("ip_tables_names", AF_INET, IPPROTO_IP),
                                            {"ip6_tables_names", AF_INET6, IPPROTO_IPV6}}) {
    for (const std::string& name :
         sys::split(sys::read_file(Path(kHostNet) / list).value_or(""), "\n")) {
      Info info{};
      name.copy(info.name, sizeof info.name - 1);
      socklen_t size = sizeof info;
      const sys::Fd socket(::socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
      if (::getsockopt(socket.get(), level, kGetInfo, &info, &size) == 0) count += info.entries;
    }
  }
  return count;
}

// As of a forwarder that was left running. /proc/net/tcp would walk the whole machine's table.
Result<std::size_t> count_listeners() {
  std::size_t count = 0;
  for (const std::uint8_t family : {AF_INET, AF_INET6}) {
    const inet_diag_req_v2 request{
        .sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = 1 << TCP_LISTEN};
    ESC_LET(const Entries sockets,
            list_entries({kListener, NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY},
                         {reinterpret_cast<const char*>(&request), sizeof request}));
    count += sockets.size();
  }
  return count;
}

}  // namespace

Result<Census> take_census() {
  Census census;
  for (const Table& table : kTables) {
    ESC_LET(const Entries entries, list_entries(table));
    if (table.kind == kSet) {
      ESC_LET(const std::size_t elements, count_set_elements(entries));
      census[kElement].resize(elements);
    }
    Strings& names = census[table.kind];
    for (const std::string& entry : entries) {
      const Link link = table.link_of(header_of(entry));
      if (!link) continue;
      std::array<char, IF_NAMESIZE> name{};
      if (*link == 0 || ::if_indextoname(*link, name.data()) != nullptr) {
        names.emplace_back(name.data());
      } else if (errno != ENXIO) {
        return fail_errno("cannot name a link");
      }
    }
  }
  census["legacy firewall rule"].resize(count_legacy_rules());
  ESC_LET(const std::size_t listeners, count_listeners());
  census[kListener].resize(listeners);
  ESC_LET(const std::string mounts, sys::read_file("/proc/1/mountinfo"));
  census["named namespace"].resize(
      std::ranges::count(sys::parse_mountinfo(mounts), "nsfs", &sys::MountEntry::type));
  return census;
}

std::map<std::string_view, std::size_t> growth(const Census& before, const Census& now) {
  const auto remains = [&](const std::string& link) {
    return link.empty() || std::ranges::contains(now.at(kInterface), link);
  };
  std::map<std::string_view, std::size_t> more;
  for (const auto& [kind, objects] : now) {
    const std::size_t earlier = std::ranges::count_if(before.at(kind), remains);
    if (objects.size() > earlier) more[kind] = objects.size() - earlier;
  }
  return more;
}

}  // namespace esc::vectors
