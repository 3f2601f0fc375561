#include "harness/host/guest/taps.h"

#include "harness/model/guest.h"

namespace esc::host {
namespace {

constexpr int kFirstTaps = 4;

// A name that no target's `tap` can be, since that has a slot's number in it.
constexpr std::string_view kInnerEnd = "outer";

// These give lines for `ip -batch` or `tc -batch`, in which {slot} is still to be filled in.
std::string tap_lines(const model::Guest& guest, unsigned owner) {
  return std::format("tuntap add {} mode tap user {} vnet_hdr\n", guest.tap, owner);
}

// With a namespace, what the host sees under the tap's name is one end of a veth pair.
std::string host_lines(const model::Guest& guest, unsigned owner) {
  std::string lines =
      guest.netns.empty()
          ? tap_lines(guest, owner)
          : std::format("netns add {0}\nlink add {1} type veth peer {2} netns {0}\n", guest.netns,
                        guest.tap, kInnerEnd);
  for (const model::GuestAddress* end : {&guest.four, &guest.six}) {
    if (end->address.empty()) continue;
    lines += std::format("address add {}{} dev {}{}\n", end->gateway,
                         end->address.substr(end->address.find('/')), guest.tap,
                         end == &guest.six ? " nodad" : "");
  }
  return lines + std::format("link set {} up\n", guest.tap);
}

// Each frame is redirected as it is. A bridge would drop some, in the firewall's place.
std::string namespace_lines(const model::Guest& guest, unsigned owner) {
  std::string lines = tap_lines(guest, owner);
  for (const std::string_view link : {std::string_view(guest.tap), kInnerEnd})
    lines += std::format("link set {0} addrgenmode none\nlink set {0} up\n", link);
  return lines;
}

std::string redirect_lines(std::string_view from, std::string_view to) {
  return std::format(
      "qdisc add dev {0} ingress\n"
      "filter add dev {0} ingress u32 match u32 0 0 action mirred egress redirect dev {1}\n",
      from, to);
}

}  // namespace

Status GuestTaps::start() { return make_up_to(kFirstTaps - 1); }

Status GuestTaps::make_up_to(int slot) {
  const model::Guest& guest = *lab_host_.target().guest;
  if (guest.tap.empty()) return {};
  const unsigned owner = lab_host_.lab().second_user() ? lab::kUserId : 0;
  for (; made_ <= slot; ++made_) {
    const target::Values values{{"slot", std::to_string(made_)}};
    const auto batch = [&](Strings tool, const std::string& lines) {
      tool.insert(tool.end(), {"-batch", "-"});
      return sys::run_tool(lab_host_.command(target::expand_all(tool, values), User::root, values),
                           target::expand(lines, values));
    };
    ESC_TRY(batch({"ip"}, host_lines(guest, owner)));
    if (guest.netns.empty()) continue;
    ESC_TRY(batch({"ip", "-netns", guest.netns}, namespace_lines(guest, owner)));
    ESC_TRY(batch({"tc", "-netns", guest.netns},
                  redirect_lines(guest.tap, kInnerEnd) + redirect_lines(kInnerEnd, guest.tap)));
  }
  return {};
}

}  // namespace esc::host
