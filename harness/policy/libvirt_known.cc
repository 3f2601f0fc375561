// The elements and backends of a libvirt domain that are either judged, or can open no row.
#include <algorithm>

#include "harness/policy/libvirt_xml.h"
#include "harness/policy/unmodelled.h"

namespace esc::policy {
namespace {

// In both tables, a list is space-separated.
struct KnownChildren {
  std::string_view parents;
  std::string_view children;
  Reach reach = Reach::everything;  // of any other child
};

constexpr KnownChildren kChildren[] = {
    {"domain",
     "name uuid genid hwuuid title description metadata memory currentMemory maxMemory "
     "memoryBacking memtune vcpu vcpus iothreads iothreadids defaultiothread cputune numatune "
     "blkiotune resource sysinfo os features cpu clock on_poweroff on_reboot on_crash "
     "on_lockfailure pm perf devices seclabel keywrap launchSecurity"},
    {"devices",
     "emulator disk filesystem interface hostdev redirdev redirfilter vsock controller hub input "
     "graphics video sound audio serial console parallel channel rng tpm memballoon watchdog panic "
     "iommu lease"},
    {"disk",
     "driver source backingStore target readonly transient shareable iotune boot address alias "
     "acpi serial wwn vendor product geometry blockio encryption auth"},
    {"backingStore", "format source backingStore", Reach::files},
    {"source", "seclabel encryption auth host slices reconnect address vendor product adapter",
     Reach::files},
    {"filesystem", "driver binary source target readonly idmap boot address alias acpi",
     Reach::files},
    {"interface",
     "mac source target model driver backend bandwidth filterref link mtu ip route vlan port "
     "portForward virtualport guest tune coalesce rom boot address alias acpi",
     Reach::network},
    {"bandwidth", "inbound outbound", Reach::network},
};

struct KnownValues {
  std::string_view elements;
  const char* attribute;
  std::string_view values;  // beside the default
  Reach reach = Reach::everything;
};

constexpr KnownValues kValues[] = {
    {"domain", "type", "kvm qemu hvf"},
    {"sysinfo", "type", "smbios", Reach::files},
    {"disk", "type", "file block dir nvme network volume"},
    {"disk backingStore", "type", "file", Reach::files},
    {"disk", "device", "disk cdrom floppy", Reach::files},
    {"interface", "type", "network bridge direct ethernet user mcast udp server client null"},
    {"serial console parallel", "type", "pty null vc stdio file", Reach::network},
    {"serial console parallel channel", "type",
     "pty null vc stdio file unix tcp udp spicevmc spiceport qemu-vdagent", Reach::files},
    {"input", "type", "mouse keyboard tablet", Reach::files},
    {"graphics", "type", "vnc spice"},
    {"audio", "type", "none spice", Reach::files},
    {"driver", "name", "qemu vhost vfio"},
    {"backend", "model", "random builtin"},
    {"backend", "type", "emulator default passt"},
};

// libvirt takes the first of some repeated elements, and the last of others.
constexpr std::string_view kSingle =
    "emulator driver source backend iotune bandwidth outbound label memtune";

class Checker {
 public:
  explicit Checker(const DomainXml& xml) : xml_(xml) {}

  void check(Element element) {
    const std::string_view name = element.name();
    if (name == "metadata") return;
    if (!attribute(element, "xmlns").empty()) {
      doubt(element, "is in another namespace", Reach::everything);
    }
    if (sys::has_word(kSingle, name) && element.next_sibling(element.name())) {
      doubt(element, "is given twice", Reach::everything);
    }
    check_values(element);
    check_text(element);
    const auto* const known = std::ranges::find_if(
        kChildren, [&](const KnownChildren& each) { return sys::has_word(each.parents, name); });
    for (const Element child : element.children()) {
      if (child.type() != pugi::node_element) continue;
      if (known == std::end(kChildren) || sys::has_word(known->children, child.name())) {
        check(child);
      } else {
        doubt(child, "is not modelled", known->reach, known->children);
      }
    }
  }

  const std::map<Reach, Ruling>& doubts() const { return doubts_; }

 private:
  void check_values(Element element) {
    for (const KnownValues& known : kValues) {
      const std::string_view value = attribute(element, known.attribute);
      if (value.empty() || !sys::has_word(known.elements, element.name())) continue;
      if (sys::has_word(known.values, value)) continue;
      doubt(element, std::format("{}='{}' is not modelled", known.attribute, value), known.reach);
    }
  }

  void check_text(Element element) {
    const std::string_view name = element.name();
    const std::string_view text = sys::trim(element.child_value());
    if (text.empty()) return;
    const std::string_view program = text.substr(text.rfind('/') + 1);
    if (name == "emulator" &&
        !sys::has_word("qemu-system-x86_64 qemu-system-aarch64 qemu-kvm kvm kvm-spice", program)) {
      doubt(element, "may be a wrapper that adds arguments", Reach::everything);
    }
    if (name == "backend" && !sys::has_word("/dev/random /dev/urandom /dev/hwrng", text)) {
      doubt(element, "feeds a host file to the guest", Reach::files);
    }
  }

  void doubt(Element element, std::string_view remark, Reach reach, std::string_view known = "") {
    constexpr int kMostWarnings = 20;
    if (!doubts_.contains(reach)) {
      doubts_[reach] = xml_.at(element).leaves(
          std::format("<{}> {}, so it could undo this", element.name(), remark));
    }
    if (++warnings_ > kMostWarnings) return;
    const auto meant = sys::nearest(element.name(), sys::split(known));
    xml_.warn(element,
              std::format("{}{}", remark, meant ? "; did you mean <" + *meant + ">?" : ""));
  }

  const DomainXml& xml_;
  std::map<Reach, Ruling> doubts_;
  int warnings_ = 0;
};

}  // namespace

void check_known_elements(const DomainXml& xml, Assertion& into) {
  Checker checker(xml);
  checker.check(xml.root());
  for (const auto& [reach, why] : checker.doubts()) leave_undecided(reach, why, into);
}

}  // namespace esc::policy
