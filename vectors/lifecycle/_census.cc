#include "vectors/lifecycle/_census.h"

#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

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
  const sys::Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, table.protocol));
  if (!socket && may_lack && errno == EPROTONOSUPPORT) return std::size_t{0};
  struct {
    nlmsghdr header;
    nfgenmsg every_family;
  } request{{sizeof request, table.request, NLM_F_REQUEST | NLM_F_DUMP}, {}};
  if (::send(socket.get(), &request, sizeof request, 0) < 0)
    return fail_errno("cannot list each {}", table.kind);

  std::size_t count = 0;
  alignas(nlmsghdr) std::array<char, 32 * sys::kKiB> block;
  while (true) {
    ssize_t left = ::recv(socket.get(), block.data(), block.size(), 0);
    if (left <= 0) return fail_errno("cannot list each {}", table.kind);
    for (auto* message = reinterpret_cast<nlmsghdr*>(block.data()); NLMSG_OK(message, left);
         message = NLMSG_NEXT(message, left)) {
      if (message->nlmsg_type == NLMSG_DONE) return count;
      if (message->nlmsg_type == NLMSG_ERROR) {
        errno = -static_cast<const nlmsgerr*>(NLMSG_DATA(message))->error;
        if (may_lack && errno == EINVAL) return count;
        return fail_errno("cannot list each {}", table.kind);
      }
      if (table.counts(NLMSG_DATA(message))) ++count;
    }
  }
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
