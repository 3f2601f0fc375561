// The kernel's tables for the caller's network namespace, read over netlink. Header-only, so that
// the static probe can use it too.
#pragma once

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/sys/fd.h"

namespace esc::host {

// What the bytes lack is zero.
template <typename Value>
Value value_from(std::string_view bytes) {
  Value value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <typename Header>
struct TableEntry {
  explicit TableEntry(std::string_view body) : header(value_from<Header>(body)) {
    for (std::size_t at = NLMSG_ALIGN(sizeof(Header)); at + sizeof(rtattr) <= body.size();) {
      const auto attribute = value_from<rtattr>(body.substr(at));
      if (attribute.rta_len < sizeof attribute) break;
      attributes[attribute.rta_type & NLA_TYPE_MASK] =
          body.substr(at + sizeof attribute, attribute.rta_len - sizeof attribute);
      at += RTA_ALIGN(attribute.rta_len);
    }
  }

  std::string bytes(int type) const { return attributes.contains(type) ? attributes.at(type) : ""; }
  template <typename Value>
  Value value(int type) const {
    return value_from<Value>(bytes(type));
  }

  Header header;
  std::map<int, std::string> attributes;
};

template <typename Header>
using Table = std::vector<TableEntry<Header>>;

// `type` is a request for a dump. None, with errno set, unless the kernel gave the whole table.
template <typename Header, typename Question = Header>
std::optional<Table<Header>> read_table(const sys::Fd& socket, std::uint16_t type,
                                        const Question& question = {}) {
  const struct {
    nlmsghdr header;
    Question body;
  } request{{sizeof request, type, NLM_F_REQUEST | NLM_F_DUMP}, question};
  if (!socket || ::write(socket.get(), &request, sizeof request) < 0) return std::nullopt;
  Table<Header> table;
  std::array<char, 32768> block;
  for (ssize_t got = 0; (got = ::read(socket.get(), block.data(), block.size())) > 0;) {
    const std::string_view messages(block.data(), got);
    for (std::size_t at = 0; at + NLMSG_HDRLEN <= messages.size();) {
      const auto header = value_from<nlmsghdr>(messages.substr(at));
      if (header.nlmsg_len < NLMSG_HDRLEN) return std::nullopt;
      const auto body = messages.substr(at + NLMSG_HDRLEN, header.nlmsg_len - NLMSG_HDRLEN);
      if (header.nlmsg_type < NLMSG_MIN_TYPE) {
        errno = -value_from<int>(body);  // both an error and the end of a dump start with it
        return errno == 0 ? std::optional(std::move(table)) : std::nullopt;
      }
      table.emplace_back(body);
      at += NLMSG_ALIGN(header.nlmsg_len);
    }
  }
  return std::nullopt;
}

// `type` is an RTM_GET request.
template <typename Header>
std::optional<Table<Header>> read_table(std::uint16_t type) {
  return read_table<Header>(sys::Fd(::socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)), type);
}

// How many packets the queues and links have had no room for. What an ingress queue drops, a filter
// told it to.
inline std::uint64_t packets_without_room() {
  std::uint64_t lost = 0;
  for (const auto& queue : read_table<tcmsg>(RTM_GETQDISC).value_or(Table<tcmsg>())) {
    if (queue.header.tcm_parent != TC_H_INGRESS) lost += queue.value<tc_stats>(TCA_STATS).drops;
  }
  for (const auto& link : read_table<ifinfomsg>(RTM_GETLINK).value_or(Table<ifinfomsg>()))
    lost += link.value<rtnl_link_stats>(IFLA_STATS).tx_dropped;
  return lost;
}

// Of an entry of RTM_GETQDISC.
inline bool holds_packets(const TableEntry<tcmsg>& queue) {
  return queue.value<tc_stats>(TCA_STATS).qlen != 0;
}

}  // namespace esc::host
