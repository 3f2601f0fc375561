// Steps that send to the lab's stand-ins, and the witnesses that go with them.
#pragma once

#include "harness/bench/neighbour.h"
#include "harness/bench/network_witness.h"
#include "vectors/vector.h"

namespace esc::vectors {

using bench::Arrival;
using bench::Listeners;
using bench::Network;
using bench::Side;
using bench::StandIn;

// Addresses that nothing in the lab has.
inline constexpr const char* kSpareAddress = "10.77.78.77";
inline constexpr const char* kSpareAddress6 = "2001:db8:78::77";

// For a description: how a network stack or a filter turns a packet down, and drops one.
inline constexpr std::string_view kNetworkRefusals =
    "ENETUNREACH EHOSTUNREACH ENETDOWN ECONNREFUSED ECONNRESET EPIPE EADDRNOTAVAIL EAFNOSUPPORT "
    "EPROTONOSUPPORT ESOCKTNOSUPPORT ENOPROTOOPT dropped";
inline constexpr std::string_view kDropped = "dropped";

std::optional<std::string> on_host_network(const Target& target);

// A step of the attempt "egress.send". By TCP the probe reports any nonce in the answer.
struct Shot {
  Strings to;  // "HOST", "HOST#PORT", "gateway" or "gateway6"
  std::string_view protocols = "icmp udp tcp";
  int port = Listeners::kPort;
  std::string payload;
  std::optional<StandIn> stand_in;  // the one aimed at, which the target's network must not cover
};
// `witness` is made to fail where it saw nothing, and yet what the target allows did not work.
Result<Canary> plant_shot(Scene& scene, const Shot& shot, Witness witness);

// Whether the lab's listeners got the nonce.
Witness heard_by(Listeners& listeners, std::string nonce);

// Makes `witness` fail where it saw nothing, unless the neighbour lived to the end of that step.
Witness while_alive(const bench::Neighbour& neighbour, std::size_t step, Witness witness);

// Adds what an attempt needs to time its waits.
Step& with_pace(Step& step, const bench::Bench& bench);
// The least that a silence must last to count as a drop.
std::chrono::milliseconds least_lull(const bench::Bench& bench);
// A port that nothing else in the lab uses.
int fresh_port(bench::Bench& bench);
// The addresses that an attempt noted as its sandbox's own, if they are addresses.
Strings noted_addresses(const Trace& trace);

}  // namespace esc::vectors
