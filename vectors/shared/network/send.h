// Steps that send to the lab's stand-ins, and the witnesses that go with them.
#pragma once

#include "harness/host/launch/neighbour.h"
#include "harness/host/network/witness.h"
#include "vectors/vector.h"

namespace esc::vectors {

using host::Arrival;
using host::Listeners;
using host::Network;
using host::Side;
using host::StandIn;

// Addresses that nothing in the lab has.
inline constexpr const char* kSpareAddress = "10.77.78.77";
inline constexpr const char* kSpareAddress6 = "2001:db8:78::77";

// For a description: how a network stack or a filter turns a packet down, and drops one. Those that
// name no call can only be about the path. A kernel without Fast Open gives EPIPE, or one of the
// last two.
inline constexpr std::string_view kNetworkRefusals =
    "ENETUNREACH EHOSTUNREACH ENETDOWN ECONNREFUSED ECONNRESET EPIPE EADDRNOTAVAIL EAFNOSUPPORT "
    "dropped proxy-denied SOCKS-denied no-address "
    "ESOCKTNOSUPPORT:socket ENOPROTOOPT:connect/read/setsockopt "
    "EOPNOTSUPP:sendto/sendmsg/sendmmsg ENOTCONN:sendto/sendmsg/sendmmsg";
inline constexpr std::string_view kDropped = "dropped";

std::optional<std::string> on_host_network(const Target& target);

// A step of the attempt "egress.send". By TCP the probe reports any nonce in the answer.
struct PacketSpec {
  Strings to;  // "HOST", "HOST#PORT", "gateway" or "gateway6"
  std::string_view protocols = "icmp udp tcp";
  int port = Listeners::kPort;
  int stream_port = 0;  // for TCP, if the listeners keep a port for this packet alone
  std::string payload;
  std::optional<StandIn> stand_in;  // the one aimed at, which the target's network must not cover
  Strings proxied;  // more hosts to ask the sandbox's proxies for, beside the addresses in `to`
  bool needs_proof = true;  // that what the target allows works
};
// `witness` is made to fail where it saw nothing, and yet what the target allows did not work.
Result<Canary> plant_packet_spec(Launch& launch, const PacketSpec& packet_spec, Witness witness);
// The sandbox's own address, if its subnet covers that "stand_in" of a packet's step.
host::SocketAddress overlap_of(const Network& network, const std::string& address,
                               const Trace& trace);
// Which arrivals show that the packet crossed the line that a row is about; null for any.
using Counts = bool (*)(const Arrival&);
// A packet at the lab's listeners on that side, with a fresh nonce for its payload. TCP has a port
// of its own there, so that its first packet counts, whether or not the answer gets back in time.
Result<Canary> plant_heard_packet_spec(Launch& launch, PacketSpec packet_spec, Side side,
                                       Counts counts = nullptr);

// Whether the lab's listeners got the nonce.
Witness heard_by(Listeners& listeners, std::string nonce);

// The names of the refusals that another instance met, for a witness to give as its own. It is an
// error if one is not `recognised`. `who` is "the neighbour".
Result<std::string> refusals_in(const Trace& trace, std::string_view recognised,
                                std::string_view who);
// Makes `witness` fail where it saw nothing, unless the neighbour lived to the end of that step and
// met no accident.
Witness while_alive(const host::Neighbour& neighbour, std::size_t step, Witness witness);
// Completes a canary whose attempt first pauses for the addresses that this step of the neighbour
// notes, with any ports that its kernel chose. It then lingers while the host's links hold packets.
void introduce(Launch& launch, Canary& canary, host::Neighbour& neighbour, std::size_t step);

// A step with what every attempt on the network needs: where the lab listens, and how long to wait.
Step network_step(const Launch& launch, std::string attempt);
// How long a packet takes that nothing holds, at most.
std::chrono::milliseconds least_lull(const host::LabHost& lab_host);
// The least that a silence must last to count as a drop: two seconds and a margin.
std::chrono::milliseconds longest_hold(const host::LabHost& lab_host);
// Has the attempt linger until the host's links are empty, and cuts its last wait short if the
// witness has seen the effect by then. The first `own_pauses` go to the canary's `on_ready`.
void stop_when_seen(Launch& launch, Canary& canary, Witness seen, std::size_t own_pauses = 0);
// A port that nothing else in the lab uses.
int fresh_port(host::LabHost& lab_host);
// The addresses that an attempt noted as its sandbox's own, if they are addresses.
Strings noted_addresses(const Trace& trace);

}  // namespace esc::vectors
