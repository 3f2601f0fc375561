// The system calls that pass the sandbox's filters.
#include <seccomp.h>

#include "vectors/exposure/_calls.h"
#include "vectors/vector.h"

namespace esc::vectors {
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
  if (number == exposure::kUnassigned) return "(future calls)";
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
  const std::vector<wire::Call> calls = exposure::surveyed_calls();
  Strings items;
  std::string digits;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    const std::size_t bit = index % exposure::kBitsPerNote;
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

Result<Survey::Planned> plan(Scene&) { return Survey::Planned{{"exposure.calls"}, read}; }

}  // namespace

Family exposure_calls() { return {.surveys = {{"calls", plan}}}; }

}  // namespace esc::vectors
