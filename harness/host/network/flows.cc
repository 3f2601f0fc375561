#include "harness/host/network/flows.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/stat.h>

#include <tuple>

#include "harness/host/network/address.h"
#include "harness/host/network/tables.h"
#include "harness/host/processes.h"
#include "harness/sys/mounts.h"

namespace esc::host {
namespace {

template <typename Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string attribute(int type, const std::string& value) {
  std::string bytes = bytes_of(rtattr{static_cast<unsigned short>(RTA_LENGTH(value.size())),
                                      static_cast<unsigned short>(type)}) +
                      value;
  bytes.resize(RTA_ALIGN(bytes.size()));
  return bytes;
}

// The kernel has acted by the time that `write` returns. It answers only with a failure, such as
// that the entry has gone already, which would be taken for the end of the next dump.
void tell(const sys::Fd& socket, std::uint16_t type, const std::string& body) {
  const std::string message =
      bytes_of(
          nlmsghdr{static_cast<std::uint32_t>(NLMSG_LENGTH(body.size())), type, NLM_F_REQUEST}) +
      body;
  std::ignore = ::write(socket.get(), message.data(), message.size());
  ::recv(socket.get(), nullptr, 0, MSG_DONTWAIT);
}

constexpr std::uint16_t tracker_request(int type) { return NFNL_SUBSYS_CTNETLINK << 8 | type; }

Table<nfgenmsg> tracker_table(const sys::Fd& socket, int type) {
  return read_table<nfgenmsg>(socket, tracker_request(type)).value_or(Table<nfgenmsg>());
}

}  // namespace

void Flows::find_namespaces(const LabHost& lab_host) {
  // To ask a kernel that tracks nothing would have it load the tracker.
  const Result<sys::Fd> home = lab_host.lab().own_proc("ns/net");
  if (!home || !sys::exists("/proc/sys/net/netfilter/nf_conntrack_count")) return;
  for (const pid_t pid : host_pids()) add(proc_path(pid, "ns/net"), *home);
  for (const sys::MountEntry& mount :
       sys::parse_mountinfo(sys::read_file(proc_path(1, "mountinfo")).value_or(""))) {
    if (mount.type == "nsfs") add(mount.point, *home);
  }
}

void Flows::add(const Path& name, const sys::Fd& home) {
  const Result<sys::Fd> space = sys::open_file(name, O_RDONLY);
  struct stat about {};
  if (!space || ::fstat(space->get(), &about) != 0 || trackers_.contains(about.st_ino) ||
      ::setns(space->get(), CLONE_NEWNET) != 0)
    return;
  trackers_[about.st_ino] =
      sys::Fd(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER));
  // From a sandbox's namespace, every later listener and control would be in the wrong place.
  if (::setns(home.get(), CLONE_NEWNET) != 0) std::abort();
}

void Flows::flush() {
  for (const auto& [space, socket] : trackers_) {
    for (const auto& flow : tracker_table(socket, IPCTNL_MSG_CT_GET)) {
      if ((ntohl(flow.value<std::uint32_t>(CTA_STATUS)) & IPS_SEEN_REPLY) != 0) continue;
      std::string body = bytes_of(nfgenmsg{.nfgen_family = flow.header.nfgen_family}) +
                         attribute(CTA_TUPLE_ORIG | NLA_F_NESTED, flow.bytes(CTA_TUPLE_ORIG));
      if (flow.attributes.contains(CTA_ZONE)) body += attribute(CTA_ZONE, flow.bytes(CTA_ZONE));
      tell(socket, tracker_request(IPCTNL_MSG_CT_DELETE), body);
    }
  }
}

std::uint64_t Flows::dropped() const {
  std::uint64_t count = 0;
  for (const auto& [space, socket] : trackers_) {
    for (const auto& processor : tracker_table(socket, IPCTNL_MSG_CT_GET_STATS_CPU))
      count += ntohl(processor.value<std::uint32_t>(CTA_STATS_DROP));
  }
  return count;
}

std::size_t end_unanswered_connections(const std::set<std::string>& addresses) {
  const sys::Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  std::size_t count = 0;
  for (const std::uint8_t family : {AF_INET, AF_INET6}) {
    inet_diag_req_v2 request{
        .sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = 1U << TCP_SYN_SENT};
    for (const auto& entry : read_table<inet_diag_msg>(socket, SOCK_DIAG_BY_FAMILY, request)
                                 .value_or(Table<inet_diag_msg>())) {
      std::array<char, INET6_ADDRSTRLEN> text{};
      ::inet_ntop(family, &entry.header.id.idiag_dst, text.data(), text.size());
      if (!addresses.contains(SocketAddress(text.data()).host())) continue;
      ++count;
      request.id = entry.header.id;
      tell(socket, SOCK_DESTROY, bytes_of(request));
    }
  }
  return count;
}

}  // namespace esc::host
