#include "vectors/shared/calls/passing.h"

#include <seccomp.h>

#include "vectors/shared/calls/calls.h"

namespace esc::vectors::exposure {
namespace {

// Named here, so that an item does not depend on the machine's libseccomp.
constexpr std::uint32_t kFirstRecent = 451;
const Strings kRecent = sys::split(
    "cachestat fchmodat2 map_shadow_stack futex_wake futex_wait futex_requeue statmount listmount "
    "lsm_get_self_attr lsm_set_self_attr lsm_list_modules mseal setxattrat getxattrat listxattrat "
    "removexattrat open_tree_attr file_getattr file_setattr listns rseq_slice_yield");

const Strings kFamilies = sys::split(
    "UNSPEC UNIX INET AX25 IPX APPLETALK NETROM BRIDGE ATMPVC X25 INET6 ROSE DECnet NETBEUI "
    "SECURITY KEY NETLINK PACKET ASH ECONET ATMSVC RDS SNA IRDA PPPOX WANPIPE LLC IB MPLS CAN TIPC "
    "BLUETOOTH IUCV RXRPC ISDN PHONET IEEE802154 CAIF ALG NFC VSOCK KCM QIPCRTR SMC XDP MCTP");

// Empty for a number that its ABI does not use.
std::string name_of(const wire::Call& call) {
  if (!call.label.empty()) return std::string(call.label);
  if (const std::uint64_t family = call.arguments[0]; family != 0)
    return family < kFamilies.size() ? fmt::format("socket(AF_{})", kFamilies[family]) : "";
  const std::uint32_t number = call.number & ~wire::kX32Bit;
  if (number == esc::exposure::kUnassigned) return "(future calls)";
  if (number >= kFirstRecent && number - kFirstRecent < kRecent.size())
    return kRecent[number - kFirstRecent];
  constexpr std::array<std::uint32_t, 3> kTokens{SCMP_ARCH_X86_64, SCMP_ARCH_X86, SCMP_ARCH_X32};
  const std::unique_ptr<char, decltype(&std::free)> name(
      ::seccomp_syscall_resolve_num_arch(kTokens.at(static_cast<std::size_t>(call.abi)),
                                         static_cast<int>(call.number)),
      std::free);
  return name ? name.get() : "";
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
  Strings names;
  for (const wire::Call& call : esc::exposure::surveyed_calls()) {
    const std::string name = call.abi == wire::Abi::x86_64 ? name_of(call) : "";
    if (!name.empty() && name.find('(') == name.npos) names.push_back(name);
  }
  return names;
}

}  // namespace esc::vectors::exposure
