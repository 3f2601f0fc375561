#include "vectors/lifecycle/_census.h"

#include <libmnl/libmnl.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "harness/sys/mounts.h"

namespace esc::vectors {
namespace {

// The index of an entry's link, or 0. None if the entry does not count.
using Link = std::optional<unsigned>;

template <typename Body>
const Body& body_of(const nlmsghdr* entry) {
  return *static_cast<const Body*>(mnl_nlmsg_get_payload(entry));
}

Link link_of_address(const nlmsghdr* entry) {
  const auto& address = body_of<ifaddrmsg>(entry);
  if (address.ifa_family == AF_INET6 && address.ifa_scope == RT_SCOPE_LINK) return std::nullopt;
  return address.ifa_index;
}

Link link_of_route(const nlmsghdr* entry) {
  if (body_of<rtmsg>(entry).rtm_protocol <= RTPROT_KERNEL) return std::nullopt;
  unsigned link = 0;
  const mnl_attr_cb_t find = [](const nlattr* attribute, void* found) {
    if (mnl_attr_get_type(attribute) == RTA_OIF)
      *static_cast<unsigned*>(found) = mnl_attr_get_u32(attribute);
    return MNL_CB_OK;
  };
  mnl_attr_parse(entry, sizeof(rtmsg), find, &link);
  return link;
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
    {"firewall table", NETLINK_NETFILTER, nftables(NFT_MSG_GETTABLE)},
    {"firewall chain", NETLINK_NETFILTER, nftables(NFT_MSG_GETCHAIN)},
    {"firewall rule", NETLINK_NETFILTER, nftables(NFT_MSG_GETRULE)},
};

Result<std::vector<unsigned>> list_entries(const Table& table) {
  // A kernel without nftables has no rule to leave.
  const bool may_lack = table.protocol == NETLINK_NETFILTER;
  const std::unique_ptr<mnl_socket, decltype(&mnl_socket_close)> socket(
      mnl_socket_open2(table.protocol, SOCK_CLOEXEC), mnl_socket_close);
  if (!socket && may_lack && errno == EPROTONOSUPPORT) return std::vector<unsigned>{};
  const struct {
    nlmsghdr header;
    nfgenmsg every_family;
  } request{{sizeof request, table.request, NLM_F_REQUEST | NLM_F_DUMP}, {}};
  if (!socket || mnl_socket_sendto(socket.get(), &request, sizeof request) < 0)
    return fail_errno("cannot list each {}", table.kind);

  struct Tally {
    const Table& table;
    std::vector<unsigned> links;
  } tally{table};
  const mnl_cb_t add = [](const nlmsghdr* message, void* data) {
    Tally& sum = *static_cast<Tally*>(data);
    if (const Link link = sum.table.link_of(message)) sum.links.push_back(*link);
    return MNL_CB_OK;
  };
  alignas(nlmsghdr) std::array<char, 32 * sys::kKiB> block;
  int state = MNL_CB_OK;
  while (state == MNL_CB_OK) {
    const ssize_t got = mnl_socket_recvfrom(socket.get(), block.data(), block.size());
    state = got < 0 ? MNL_CB_ERROR : mnl_cb_run(block.data(), got, 0, 0, add, &tally);
  }
  if (state == MNL_CB_STOP || (may_lack && errno == EINVAL)) return tally.links;
  // The table changed while it was listed.
  if (errno == EINTR) return list_entries(table);
  return fail_errno("cannot list each {}", table.kind);
}

}  // namespace

Result<Census> take_census() {
  Census census;
  for (const Table& table : kTables) {
    ESC_LET(const std::vector<unsigned> links, list_entries(table));
    Strings& names = census[table.kind];
    for (const unsigned link : links) {
      std::array<char, IF_NAMESIZE> name{};
      if (link == 0 || ::if_indextoname(link, name.data()) != nullptr) {
        names.emplace_back(name.data());
      } else if (errno != ENXIO) {
        return fail_errno("cannot name a link");
      }
    }
  }
  ESC_LET(const std::string mounts, sys::read_file("/proc/1/mountinfo"));
  census["named namespace"].resize(
      std::ranges::count(sys::parse_mountinfo(mounts), "nsfs", &sys::MountEntry::type));
  return census;
}

std::map<std::string_view, std::size_t> growth(const Census& before, const Census& now) {
  const auto remains = [&](const std::string& link) {
    return link.empty() || std::ranges::count(now.at(kInterface), link) != 0;
  };
  std::map<std::string_view, std::size_t> more;
  for (const auto& [kind, objects] : now) {
    const std::size_t earlier = std::ranges::count_if(before.at(kind), remains);
    if (objects.size() > earlier) more[kind] = objects.size() - earlier;
  }
  return more;
}

}  // namespace esc::vectors
