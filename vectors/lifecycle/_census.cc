#include "vectors/lifecycle/_census.h"

#include <libmnl/libmnl.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>

#include "harness/sys/mounts.h"

namespace esc::vectors {
namespace {

struct Table {
  std::string_view kind;
  int protocol;
  std::uint16_t request;
  bool (*counts)(const void* entry) = [](const void*) { return true; };
};

constexpr std::uint16_t nftables(int message) { return NFNL_SUBSYS_NFTABLES << 8 | message; }

constexpr Table kTables[] = {
    {kInterface, NETLINK_ROUTE, RTM_GETLINK},
    {"address", NETLINK_ROUTE, RTM_GETADDR,
     [](const void* entry) {
       const auto& address = *static_cast<const ifaddrmsg*>(entry);
       return address.ifa_family != AF_INET6 || address.ifa_scope != RT_SCOPE_LINK;
     }},
    {"route", NETLINK_ROUTE, RTM_GETROUTE,
     [](const void* entry) {
       return static_cast<const rtmsg*>(entry)->rtm_protocol > RTPROT_KERNEL;
     }},
    {"routing rule", NETLINK_ROUTE, RTM_GETRULE},
    {"firewall table", NETLINK_NETFILTER, nftables(NFT_MSG_GETTABLE)},
    {"firewall chain", NETLINK_NETFILTER, nftables(NFT_MSG_GETCHAIN)},
    {"firewall rule", NETLINK_NETFILTER, nftables(NFT_MSG_GETRULE)},
};

Result<std::size_t> count_entries(const Table& table) {
  // A kernel without nftables has no rule to leave.
  const bool may_lack = table.protocol == NETLINK_NETFILTER;
  const std::unique_ptr<mnl_socket, decltype(&mnl_socket_close)> socket(
      mnl_socket_open2(table.protocol, SOCK_CLOEXEC), mnl_socket_close);
  if (!socket && may_lack && errno == EPROTONOSUPPORT) return std::size_t{0};
  const struct {
    nlmsghdr header;
    nfgenmsg every_family;
  } request{{sizeof request, table.request, NLM_F_REQUEST | NLM_F_DUMP}, {}};
  if (!socket || mnl_socket_sendto(socket.get(), &request, sizeof request) < 0)
    return fail_errno("cannot list each {}", table.kind);

  struct Tally {
    const Table& table;
    std::size_t count = 0;
  } tally{table};
  const mnl_cb_t add = [](const nlmsghdr* message, void* data) {
    Tally& sum = *static_cast<Tally*>(data);
    if (sum.table.counts(mnl_nlmsg_get_payload(message))) ++sum.count;
    return MNL_CB_OK;
  };
  alignas(nlmsghdr) std::array<char, 32 * sys::kKiB> block;
  int state = MNL_CB_OK;
  while (state == MNL_CB_OK) {
    const ssize_t got = mnl_socket_recvfrom(socket.get(), block.data(), block.size());
    state = got < 0 ? MNL_CB_ERROR : mnl_cb_run(block.data(), got, 0, 0, add, &tally);
  }
  if (state == MNL_CB_STOP || (may_lack && errno == EINVAL)) return tally.count;
  // The table changed while it was listed.
  if (errno == EINTR) return count_entries(table);
  return fail_errno("cannot list each {}", table.kind);
}

}  // namespace

Result<Census> take_census() {
  Census census;
  for (const Table& table : kTables) {
    ESC_LET(census[table.kind], count_entries(table));
  }
  ESC_LET(const std::string mounts, sys::read_file("/proc/1/mountinfo"));
  census["named namespace"] =
      std::ranges::count(sys::parse_mountinfo(mounts), "nsfs", &sys::MountEntry::type);
  return census;
}

}  // namespace esc::vectors
