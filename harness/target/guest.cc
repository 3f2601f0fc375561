#include "harness/target/guest.h"

#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>

#include "harness/model/lab_paths.h"
#include "harness/target/load.h"
#include "harness/target/reader.h"

namespace esc::target {
namespace {

using sys::Node;

// A kernel message would break into the probe's records, so only a panic is printed. A loaded
// machine can fail the timer check. The rest leave out work that the guest never needs.
constexpr std::string_view kKernelOptions =
    "loglevel=1 panic=-1 reboot=k no_timer_check mitigations=off cryptomgr.notests init_on_alloc=0 "
    "rodata=off 8250.nr_uarts=1 i8042.nokbd i8042.noaux nowatchdog audit=0 norandmaps "
    "initcall_blacklist=init_kprobe_trace,tracer_init_tracefs,trace_eval_init,slab_sysfs_init,"
    "cubictcp_register,bpf_tcp_ca_kfunc_init,crypto_kdf108_init,blake2s_mod_init,init_blk_tracer";

constexpr std::string_view kNameCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

// As the widest slot would have it.
std::string in_a_slot(std::string_view text) { return expand(text, {{"slot", "31"}}); }

bool is_name(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kNameCharacters) == text.npos;
}

bool is_address(int family, const std::string& text) {
  in6_addr parsed{};
  return ::inet_pton(family, text.c_str(), &parsed) == 1;
}

// The words of whatever starts a VMM, and the variables that it gets.
Strings launching_words(const model::Target& target) {
  Strings words = target.launch;
  words.insert(words.end(), target.start.begin(), target.start.end());
  for (const auto& [name, value] : target.env) words.push_back(value);
  return words;
}

bool mentions_guest(const Strings& words) {
  return std::ranges::any_of(placeholders_in(sys::join(words, " ")),
                             [](const std::string& name) { return name.starts_with("guest_"); });
}

class GuestReader {
 public:
  GuestReader(const Node& root, const GuestReaders& readers, model::Target& target)
      : root_(root), section_(root["guest"]), readers_(readers), target_(target) {}

  model::Guest read() {
    section_.allow_keys(
        sys::split("config folder console shutdown kernel modules image image_type tap netns "
                   "address gateway address6 gateway6 shares"));
    for (const Node& file : section_["config"].items()) read_config(file);
    read_folder();
    guest_.console = name(section_["console"], "ttyS0");
    guest_.shutdown = section_["shutdown"].choice<model::Shutdown>();
    read_kernel();
    read_image();
    read_network();
    read_shares();
    settle_the_rest();
    return std::move(guest_);
  }

 private:
  static std::string name(const Node& node, std::string_view fallback) {
    std::string value = node.text(fallback);
    if (!is_name(value)) node.reject("expected a name of letters, digits, - and _");
    return value;
  }

  Path bring(const Node& node) { return target_.files.emplace_back(readers_.path(node)); }

  void read_config(const Node& node) {
    if (!node) return;
    const Path file = bring(node);
    const auto same_name = [&](const Path& other) { return other.filename() == file.filename(); };
    if (std::ranges::any_of(guest_.config, same_name) || same_name(model::kGuestKernel) ||
        same_name(model::kGuestInitrd) || same_name(model::kGuestImage)) {
      node.reject("the guest's folder already has a file of this name");
    }
    guest_.config.push_back(file);
    if (!readers_.check_paths) return;
    const Result<std::string> text = sys::read_file(file, kMaxFileSize);
    if (!text) return node.reject(text.error().message);
    for (const std::string& used : placeholders_in(*text)) {
      if (std::ranges::contains(common_placeholders(), used)) continue;
      const std::string before = text->substr(0, text->find("{" + used + "}"));
      node.reject(std::format("{}:{}: {}", file.string(), std::ranges::count(before, '\n') + 1,
                              unknown_placeholder(used, common_placeholders())));
    }
  }

  void read_folder() {
    const Node node = section_["folder"];
    guest_.folder = node ? readers_.text(node) : "{scratch}/{instance}";
    const Path folder = expand(guest_.folder, {{"scratch", model::kLabScratch}, {"instance", "x"}});
    if (!sys::within(folder.lexically_normal(), model::kLabScratch) ||
        !mentions({guest_.folder}, "instance") || !placeholders_in(folder.string()).empty()) {
      node.reject("expected a folder beneath {scratch}, with {instance} and no other placeholder");
    }
  }

  void read_kernel() {
    if (section_["kernel"]) guest_.kernel = bring(section_["kernel"]);
    const Node modules = section_["modules"];
    if (!modules) return;
    if (guest_.kernel.empty()) modules.reject(R"(needs "kernel")");
    guest_.modules = bring(modules);
    if (readers_.check_paths && !sys::exists(guest_.modules / "modules.dep"))
      modules.reject("holds no modules.dep; expected the kernel's lib/modules/RELEASE");
  }

  void read_image() {
    if (!section_["image"]) {
      if (section_["image_type"]) section_["image_type"].reject(R"(needs "image")");
      return;
    }
    target_.copies.push_back({readers_.path(section_["image"]), model::kSharedGuestImage});
    guest_.image_type = name(section_["image_type"], "ext4");
  }

  model::GuestAddress read_address(const Node& address, const Node& gateway, int family) const {
    if (!address && !gateway) return {};
    if (!address || !gateway)
      (address ? address : gateway).reject("give an address and its gateway");
    model::GuestAddress both{readers_.text(address), readers_.text(gateway)};
    const bool six = family == AF_INET6;
    const Strings parts = sys::split(in_a_slot(both.address), "/");
    const int prefix = parts.size() == 2 ? sys::parse_number<int>(parts[1]).value_or(0) : 0;
    if (prefix < 1 || prefix > (six ? 127 : 31) || !is_address(family, parts[0])) {
      address.reject(std::format("expected an address and its prefix, such as {}",
                                 six ? "fd00:{slot}::2/64" : "172.30.{slot}.2/30"));
    }
    if (!is_address(family, in_a_slot(both.gateway)))
      gateway.reject(std::format("expected an IPv{} address", six ? 6 : 4));
    if (!guest_.tap.empty() && !mentions({both.gateway}, "slot"))
      gateway.reject("needs {slot}, since each tap has a network of its own");
    return both;
  }

  std::string name_by_slot(const Node& node) const {
    if (!node) return "";
    std::string value = readers_.text(node);
    if (!mentions({value}, "slot") || !is_name(in_a_slot(value)) ||
        in_a_slot(value).size() >= IFNAMSIZ) {
      node.reject("expected a short name with {slot} in it, such as vm{slot}");
    }
    return value;
  }

  void read_network() {
    guest_.tap = name_by_slot(section_["tap"]);
    guest_.netns = name_by_slot(section_["netns"]);
    guest_.four = read_address(section_["address"], section_["gateway"], AF_INET);
    guest_.six = read_address(section_["address6"], section_["gateway6"], AF_INET6);
    if (guest_.tap.empty()) {
      if (section_["netns"]) section_["netns"].reject(R"(needs "tap")");
      return;
    }
    if (guest_.four.address.empty()) section_["tap"].reject(R"(needs "address" and "gateway")");
    target_.needs.insert(model::Facility::tun);
  }

  void read_shares() {
    for (const Node& share : section_["shares"].members()) {
      if (!is_name(share.key())) share.reject("expected a tag of letters, digits, - and _");
      const std::string& place = guest_.shares[share.key()] = readers_.text(share);
      if (place.find_first_of("/{") != 0 || place.contains("\n"))
        share.reject("expected an absolute path");
      if (place == "{workspace}") target_.inside.workspace = place;
      if (place == "{readonly}") target_.inside.readonly = place;
    }
  }

  void settle_the_rest() {
    if (mentions(target_.launch, "command"))
      root_["launch"].reject("has no {command}: the supplied guest runs the probe by itself");
    if (root_["delivery"]["probe"])
      root_["delivery"]["probe"].reject("the supplied guest has the probe in its initramfs");
    target_.delivery.probe = model::Transport::initramfs;
    if (root_["boundary"].choice(model::Boundary::vm) != model::Boundary::vm)
      root_["boundary"].reject(R"(is "vm" with the supplied guest)");
    target_.boundary = model::Boundary::vm;
    target_.release_tier = root_["release_tier"].choice(model::Tier::kvm);
    if (!root_["base_image"] && (section_["image"] || root_["inside"]["base_image"])) {
      target_.base_image = model::kSharedGuestImage;
      if (target_.inside.base_image.empty()) target_.inside.base_image = "/dev/vda";
    }
  }

  const Node& root_;
  Node section_;
  const GuestReaders& readers_;
  model::Target& target_;
  model::Guest guest_;
};

}  // namespace

void read_guest(const Node& root, const GuestReaders& readers, model::Target& target) {
  if (root["guest"] || mentions_guest(launching_words(target))) {
    target.guest = std::make_shared<model::Guest>(GuestReader(root, readers, target).read());
  } else if (target.delivery.probe == model::Transport::initramfs) {
    root["delivery"]["probe"].reject(R"(needs "guest")");
  }
}

Values guest_values(const model::Guest& guest, const Values& values) {
  const Path folder = expand(guest.folder, values);
  return {{"guest_folder", folder},
          {"guest_kernel", folder / model::kGuestKernel},
          {"guest_initrd", folder / model::kGuestInitrd},
          {"guest_image", folder / model::kGuestImage},
          {"guest_cmdline", std::format("console={} {}", guest.console, kKernelOptions)}};
}

}  // namespace esc::target
