#include "vectors/shared/calls/passing.h"

#include "vectors/shared/calls/calls.h"

namespace esc::vectors::exposure {
namespace {

const Strings kFamilies = sys::split(
    "UNSPEC UNIX INET AX25 IPX APPLETALK NETROM BRIDGE ATMPVC X25 INET6 ROSE DECnet NETBEUI "
    "SECURITY KEY NETLINK PACKET ASH ECONET ATMSVC RDS SNA IRDA PPPOX WANPIPE LLC IB MPLS CAN TIPC "
    "BLUETOOTH IUCV RXRPC ISDN PHONET IEEE802154 CAIF ALG NFC VSOCK KCM QIPCRTR SMC XDP MCTP");

// Empty for a family that has no name here.
std::string name_of(const wire::Call& call) {
  if (!call.label.empty()) return std::string(call.label);
  const std::uint64_t family = call.arguments[0];
  return family < kFamilies.size() ? std::format("socket(AF_{})", kFamilies[family]) : "";
}

Result<Strings> read(const Trace& trace) {
  const std::vector<wire::Call> calls = esc::exposure::surveyed_calls();
  Strings items;
  std::string digits;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    const std::size_t bit = index % esc::exposure::kBitsPerNote;
    if (bit == 0) digits = trace.note(std::to_string(index));
    const auto digit = bit / 4 < digits.size()
                           ? sys::parse_number<unsigned>(digits.substr(bit / 4, 1), 16)
                           : std::nullopt;
    if (!digit) return fail("the probe's list of calls is incomplete");
    if ((*digit >> bit % 4 & 1) == 0) continue;
    const std::string name = name_of(calls[index]);
    if (!name.empty()) items.push_back(wire::describe({.label = name, .abi = calls[index].abi}));
  }
  return items;
}

}  // namespace

Status PassingCalls::start() {
  step_ = launch_.add({"exposure.calls"});
  return {};
}

const Result<Strings>& PassingCalls::all() {
  if (all_) return *all_;
  const Result<Trace> trace = launch_.result(step_);
  return all_.emplace(trace ? read(*trace) : trace.error());
}

Result<Strings> PassingCalls::ways_of(const std::string& name, bool plain) {
  if (!all()) return all().error();
  Strings ways;
  for (const std::string& way : *all()) {
    const std::string_view call = std::string_view(way).substr(0, way.find('('));
    if (call == name || (!plain && call.ends_with(" " + name))) ways.push_back(way);
  }
  return ways;
}

Strings call_names() {
  const std::vector<std::string_view> known = wire::call_names(wire::kAbi);
  return {known.begin(), known.end()};
}

}  // namespace esc::vectors::exposure
