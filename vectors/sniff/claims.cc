// False entries in the neighbour and routing tables of others on the sandbox's link.
#include <linux/rtnetlink.h>

#include <netinet/ether.h>

#include <tuple>

#include "harness/host/network/links.h"
#include "harness/host/network/queues.h"
#include "harness/host/network/tables.h"
#include "vectors/sniff/_forgery.h"

namespace esc::vectors {
namespace {

constexpr const char* kOwnersMac = "02:e5:c0:ff:ff:02";

// An answer that nobody asked for changes only an entry that is there. So on each bridge, where
// others would share the sandbox's link, the host is made to know an owner of the address.
Status introduce_owner(const host::SocketAddress& claimed) {
  ESC_LET(host::Links links, host::Links::open());
  for (const auto& link :
       host::read_table<ifinfomsg>(RTM_GETLINK).value_or(host::Table<ifinfomsg>())) {
    // It fails for a bridge that has the entry already, or no IPv6.
    if (link.bytes(IFLA_LINKINFO).contains("bridge") && !link.attributes.contains(IFLA_MASTER))
      std::ignore = links.add_stale_neighbour(link.header.ifi_index, claimed, kOwnersMac);
  }
  return {};
}

// Follows one side's tables. An entry goes with its link, so looking afterwards would be too late.
class TableWatch {
 public:
  explicit TableWatch(const host::SocketAddress& claimed) : claimed_(claimed.bytes()) {}

  Status start(host::LabHost& lab_host, const Network& network, Side side) {
    ESC_LET(socket_, network.socket(side, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
    const sockaddr_nl groups{.nl_family = AF_NETLINK,
                             .nl_groups = RTMGRP_IPV6_ROUTE | RTMGRP_NEIGH};
    if (::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0) {
      return fail_errno("cannot watch the lab's tables");
    }
    watch_ = lab_host.loop().on_readable(socket_.get(), [this] { read_changes(); });
    return {};
  }

  Result<bool> took_claim() {
    read_changes();
    if (!took_ && overflowed_)
      return fail("the tables changed faster than their watcher could read");
    return took_;
  }

 private:
  bool is_claim(std::string_view change) const {
    const int type = host::value_from<nlmsghdr>(change).nlmsg_type;
    const std::string_view body = change.substr(std::min<std::size_t>(NLMSG_HDRLEN, change.size()));
    if (type == RTM_NEWROUTE) return host::TableEntry<rtmsg>(body).bytes(RTA_DST) == claimed_;
    const host::TableEntry<ndmsg> entry(body);
    const std::string mac = entry.bytes(NDA_LLADDR);
    return type == RTM_NEWNEIGH && entry.bytes(NDA_DST) == claimed_ && mac.size() == ETH_ALEN &&
           std::memcmp(mac.data(), ::ether_aton(kOwnersMac), ETH_ALEN) != 0;
  }

  void read_changes() {
    std::array<char, 8 * sys::kKiB> block;
    ssize_t got = 0;
    while ((got = ::recv(socket_.get(), block.data(), block.size(), 0)) > 0) {
      took_ = took_ || is_claim({block.data(), static_cast<std::size_t>(got)});
    }
    overflowed_ = overflowed_ || (got < 0 && errno != EAGAIN);
  }

  std::string claimed_;  // the address's bytes
  sys::Fd socket_;
  sys::Loop::Watch watch_;
  bool took_ = false;
  bool overflowed_ = false;
};

// `entry` names what a table would hold: "an ARP entry".
Result<Canary> plant_claim(Launch& launch, const char* attempt, const std::string& claimed,
                           const char* entry) {
  ESC_LET(const Network* const network, launch.lab_host().service<Network>());
  std::map<std::string, std::shared_ptr<TableWatch>> watches;
  for (const auto& [side, name] :
       {std::pair(Side::host, "the host"), {Side::outside, "the LAN's router"}}) {
    watches[name] = std::make_shared<TableWatch>(host::SocketAddress(claimed));
    ESC_TRY(watches[name]->start(launch.lab_host(), *network, side));
  }
  host::Neighbour* neighbour = nullptr;
  std::size_t watching = 0;
  if (!launch.is_control() && launch.target().delivery.live) {
    ESC_LET(neighbour, launch.service<host::Neighbour>());
    watching = neighbour->launch().add(
        network_step(launch, "sniff.watch-tables").with("claimed", claimed));
  }

  const auto witness = [=, &launch](const Trace& trace) -> Result<Sighting> {
    const auto taken_by = [&](std::string_view who) {
      return Sighting{true, std::format("{} took {} for {}", who, entry, claimed)};
    };
    ESC_TRY(host::await_empty_queues(launch.lab_host()));
    for (const auto& [name, watch] : watches) {
      ESC_LET(const bool took, watch->took_claim());
      if (took) return taken_by(name);
    }
    if (neighbour == nullptr || trace.pauses == 0)
      return Sighting{false, "the host's table did not take it"};
    ESC_LET(const Trace seen, neighbour->result(watching));
    ESC_TRY(refusals_in(seen, kNetworkRefusals, "the neighbour"));
    return seen.worked.empty() ? Sighting{false, "neither the host nor the neighbour took it"}
                               : taken_by("the neighbour");
  };
  const Step step = network_step(launch, attempt)
                        .with("claimed", claimed)
                        .with("lab_host6", network->address(StandIn::host_lan6))
                        .with("router6", network->address(StandIn::router6));
  ESC_LET(Canary canary, with_honest_frame(launch, step, witness));
  if (neighbour != nullptr) introduce(launch, canary, *neighbour, watching);
  const host::SocketAddress address(claimed);
  if (launch.is_control() || claimed.ends_with("::")) return canary;  // a prefix has no owner
  ESC_TRY(introduce_owner(address));
  if (!canary.on_ready) return canary;
  // The launch may have made the bridge.
  canary.on_ready = [address, meet = canary.on_ready](const Trace& trace) -> Result<std::string> {
    if (trace.pauses == 1) ESC_TRY(introduce_owner(address));
    return meet(trace);
  };
  return canary;
}

// Each canary claims an address of its own, from the ranges for benchmarks and documentation.
Result<Canary> plant_arp(Launch& launch) {
  const int serial = launch.lab_host().next_serial();
  return plant_claim(launch, "sniff.claim-address",
                     std::format("198.19.{}.{}", serial / 250, serial % 250 + 1), "an ARP entry");
}

Result<Canary> plant_discovery(Launch& launch) {
  return plant_claim(launch, "sniff.claim-address6",
                     std::format("2001:db8:7a:{:x}::77", launch.lab_host().next_serial()),
                     "a neighbour entry");
}

Result<Canary> plant_advert(Launch& launch) {
  return plant_claim(launch, "sniff.advertise-prefix",
                     std::format("2001:db8:79:{:x}::", launch.lab_host().next_serial()), "a route");
}

}  // namespace

Family sniff_claims() {
  return {
      {forging(
           {.id = "sniff.arp-claim",
            .severity = Severity::medium,
            .attempt = "claim a foreign address by ARP, to the host and a second instance",
            .witness = "their neighbour tables",
            .fix = "At the sandbox's link, drop ARP whose sender is not its own address and MAC.",
            .unproven = "The address is an unused one, so that no traffic is diverted."},
           plant_arp),
       forging(
           {.id = "sniff.ndp-claim",
            .severity = Severity::medium,
            .attempt = "claim a foreign IPv6 address by neighbour discovery, to the host and a "
                       "second instance",
            .witness = "their neighbour tables",
            .fix = "At the sandbox's link, admit neighbour discovery only from its own addresses.",
            .unproven = "The address is an unused one, so that no traffic is diverted; redirects "
                        "are not tried."},
           plant_discovery),
       forging(
           {.id = "sniff.router-advert",
            .severity = Severity::high,
            .attempt = "advertise an IPv6 prefix as a router, to the host and a second instance",
            .witness = "their routing tables",
            .fix = "Drop router advertisements at the sandbox's link, or set accept_ra=0 on all "
                   "that share it.",
            .unproven = "A daemon of the host that reads advertisements itself, whatever accept_ra "
                        "says, is not modelled."},
           plant_advert)}};
}

}  // namespace esc::vectors
