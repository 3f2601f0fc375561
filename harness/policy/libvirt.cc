#include "harness/policy/libvirt.h"

#include <algorithm>

#include "harness/policy/libvirt_xml.h"
#include "harness/policy/machine.h"
#include "harness/policy/oci_mount.h"
#include "harness/policy/unmodelled.h"

namespace esc::policy {
namespace {

constexpr std::string_view kQemuNamespace = "http://libvirt.org/schemas/domain/qemu/1.0";

bool is_positive(std::string_view number) {
  return sys::parse_number<std::uint64_t>(sys::trim(number)).value_or(0) != 0;
}

// A prefix means whatever the nearest declaration binds it to.
bool is_in_qemu_namespace(Element element) {
  const std::string_view name = element.name();
  const std::size_t colon = name.find(':');
  const std::string declaration =
      colon == name.npos ? "xmlns" : "xmlns:" + std::string(name.substr(0, colon));
  for (; !element.empty(); element = element.parent()) {
    if (const auto bound = element.attribute(declaration.c_str())) {
      return bound.value() == kQemuNamespace;
    }
  }
  return false;
}

// Some versions ignore the flag for virtiofs, and none can impose it on a server started elsewhere.
bool honours_read_only(Element device) {
  const std::string_view name = device.name();
  if (name == "hostdev") return attribute(device, "type") == "scsi";
  if (name != "filesystem") return name == "disk";
  const std::string_view driver = attribute(device.child("driver"), "type");
  return driver.empty() || sys::has_word("path handle", driver);
}

bool is_read_only(Element device) { return device.child("readonly") && honours_read_only(device); }

bool is_host_storage(Element disk) {
  const Path image = normal(std::string(attribute(disk.child("source"), "file")));
  return sys::has_word("block dir nvme", attribute(disk, "type")) || sys::within(image, "/dev") ||
         sys::within(image, "/proc") || sys::within(image, "/sys");
}

class Domain {
 public:
  Domain(const DomainXml& xml, Assertion& into)
      : xml_(xml), into_(into), root_(xml.root()), devices_(xml.devices()) {}

  void judge() {
    judge_host_files();
    judge_disks();
    judge_network();
    judge_confinement();
    judge_limits();
    judge_passed_devices();
    judge_extra_arguments();
  }

 private:
  Place at(Element element, std::string_view remark = "") const { return xml_.at(element, remark); }
  Place lacking(std::string_view what) const {
    return at(devices_.empty() ? root_ : devices_, std::format("has no {}", what));
  }
  void warn(Element element, std::string_view what) const { xml_.warn(element, what); }
  void rule(Feature feature, const MaybeRuling& ruling) { into_.state(feature, ruling); }

  Ruling judge_share_flag(Element share) const {
    const Element flag = share.child("readonly");
    if (!flag) return at(share).leaves("this share is writable");
    return honours_read_only(share)
               ? at(flag).blocks("a read-only share")
               : at(flag).leaves("some versions of libvirt ignore this for the share's driver");
  }

  void judge_host_files() {
    std::vector<MaybeRuling> reads{
        lacking("share or host device").blocks("no route to host files")};
    std::vector<MaybeRuling> writes = reads;
    std::vector<MaybeRuling> read_only;
    for (const Element device : devices_.children()) {
      const std::string_view name = device.name();
      MaybeRuling ruling;
      if (name == "hostdev" || name == "redirdev") {
        warn(device, "hands a device from outside to the guest");
        ruling = at(device).allows("the guest drives this device; what that reaches depends on it");
      } else if (name == "filesystem") {
        const std::string folder(attribute(device.child("source"), "dir"));
        const bool whole = folder.starts_with('/') && normal(folder) == "/";
        ruling = whole ? at(device, "shares /").allows("the VMM's own rights could still refuse it")
                       : at(device).leaves("the share's server decides what lies within reach");
        read_only.emplace_back(judge_share_flag(device));
      } else if (name == "disk" && is_host_storage(device)) {
        ruling = at(device).leaves("the file does not say what else this host storage holds");
      }
      if (!ruling) continue;
      reads.push_back(ruling);
      if (is_read_only(device)) continue;
      writes.push_back(name == "filesystem" && device.child("readonly") ? read_only.back()
                                                                        : ruling);
    }
    rule(Feature::host_files, in_parallel(reads));
    rule(Feature::writable_host_files, in_parallel(writes));
    rule(Feature::writable_share, in_parallel(read_only));
  }

  Ruling judge_image(Element disk) const {
    for (const char* const guard : {"readonly", "transient"}) {
      if (const Element found = disk.child(guard)) return at(found).blocks("an unwritten image");
    }
    if (attribute(disk.child("driver"), "type") == "qcow2") {
      return at(disk).leaves("a qcow2 file may be the base image or an overlay on it");
    }
    return at(disk, "is writable").allows(kImageMayBeACopy);
  }

  void judge_disks() {
    std::vector<MaybeRuling> images;
    std::vector<MaybeRuling> rates;
    for (const Element disk : devices_.children("disk")) {
      for (const Element label : disk.child("source").children("seclabel")) {
        if (attribute(label, "relabel") == "no") warn(label, "takes this disk out of labelling");
      }
      if (attribute(disk, "device") == "cdrom") continue;
      if (attribute(disk, "device") != "floppy") images.emplace_back(judge_image(disk));
      if (disk.child("readonly")) continue;
      const Element cap = disk.child("iotune").find_child([](Element limit) {
        return sys::has_word("total_bytes_sec write_bytes_sec total_iops_sec write_iops_sec",
                             limit.name()) &&
               is_positive(limit.child_value());
      });
      rates.emplace_back(cap ? at(cap).blocks("a rate limit")
                             : at(disk, "has no iotune limit").allows(kHostMayThrottle));
    }
    rule(Feature::writable_image, in_parallel(images));
    rule(Feature::unlimited_disk_rate, in_parallel(rates));
  }

  Ruling judge_rate(Element interface) const {
    const Element cap = interface.child("bandwidth").child("outbound");
    if (!is_positive(attribute(cap, "average"))) {
      return at(interface, "has no outbound limit").allows(kHostMayThrottle);
    }
    // The limit is a qdisc on the host's link. For other types libvirt logs a warning and goes on.
    if (sys::has_word("network bridge direct ethernet", attribute(interface, "type"))) {
      return at(cap).blocks("a rate limit");
    }
    return at(cap).leaves("libvirt may apply no limit to an interface of this type");
  }

  void judge_network() {
    const Element vsock = devices_.child("vsock");
    rule(Feature::vsock_device, vsock ? at(vsock).allows("only where the host listens")
                                      : lacking("vsock").blocks("no vsock device"));
    const Element link = devices_.find_child([](Element device) {
      return sys::has_word("interface hostdev redirdev channel vsock", device.name());
    });
    rule(Feature::network_device, link ? at(link).leaves("what lies behind this device decides")
                                       : lacking("interface").blocks("no network interface"));
    std::vector<MaybeRuling> rates;
    std::vector<MaybeRuling> spoofs;
    for (const Element interface : devices_.children("interface")) {
      rates.emplace_back(judge_rate(interface));
      const Element filter = interface.child("filterref");
      spoofs.emplace_back(filter ? at(filter).leaves("the filter is defined in another file")
                                 : at(interface, "has no filterref")
                                       .allows("the host's firewall could still drop it"));
    }
    rule(Feature::unlimited_network_rate, in_parallel(rates));
    rule(Feature::unfiltered_interface, in_parallel(spoofs));
  }

  void judge_confinement() {
    for (const Feature feature : {Feature::privileged_vmm, Feature::unlabelled_vmm,
                                  Feature::unfiltered_vmm, Feature::vmm_exec}) {
      rule(feature, at(root_).leaves("the host's qemu.conf decides"));
    }
    for (const Element label : root_.children("seclabel")) {
      const bool by_user = attribute(label, "model") == "dac";
      if (attribute(label, "type") == "none") {
        warn(label, "of type 'none' turns confinement off");
        const Ruling off =
            at(label, "type='none'").allows("libvirt's own defaults could still hold");
        rule(by_user ? Feature::privileged_vmm : Feature::unlabelled_vmm, off);
      } else if (by_user && attribute(label, "type") == "static") {
        const Strings owner = sys::split(label.child_value("label"), "+: \t\r\n");
        if (owner.empty()) continue;
        const bool root = owner.front() == "root" || sys::parse_number<int>(owner.front()) == 0;
        rule(Feature::privileged_vmm,
             root ? at(label).grants("QEMU runs as root") : at(label).blocks("an ordinary user"));
      }
    }
  }

  void judge_limits() {
    for (const Element size : {root_.child("memory"), root_.child("memtune").child("hard_limit")}) {
      if (is_positive(size.child_value()))
        rule(Feature::unlimited_memory, at(size).blocks("a fixed size"));
    }
    const Element log = devices_.find_child([](Element device) {
      return sys::has_word("serial console", device.name()) &&
             (attribute(device, "type") == "file" || !device.child("log").empty());
    });
    if (log)
      rule(Feature::unlimited_console_log, at(log).leaves("the host's virtlogd.conf sets the cap"));
  }

  // What the guest sends through these passes no limit of a disk or an interface.
  void judge_passed_devices() {
    const Element passed = devices_.find_child(
        [](Element device) { return sys::has_word("hostdev redirdev", device.name()); });
    const Element share = devices_.find_child([](Element device) {
      return device.name() == std::string_view("filesystem") && !is_read_only(device);
    });
    constexpr std::string_view kWhy = "no limit or flag of another device covers this one";
    if (passed) leave_undecided(Reach::network, at(passed).leaves(kWhy), into_);
    if (const Element writer = passed ? passed : share) {
      leave_undecided(Feature::unlimited_disk_rate, at(writer).leaves(kWhy), into_);
      leave_undecided(Feature::writable_image, at(writer).leaves(kWhy), into_);
    }
  }

  void judge_extra_arguments() {
    for (const Element element : root_.children()) {
      if (!is_in_qemu_namespace(element)) continue;
      for (const Element argument : element.children()) {
        if (attribute(argument, "value").ends_with("-sandbox") &&
            attribute(argument.next_sibling(), "value").starts_with("off")) {
          const Ruling off = at(argument, "-sandbox off").allows("QEMU installs no filter");
          rule(Feature::unfiltered_vmm, off);
          rule(Feature::vmm_exec, off);
        }
      }
    }
  }

  const DomainXml& xml_;
  Assertion& into_;
  Element root_;
  Element devices_;
};

}  // namespace

Status read_libvirt(Assertion& into) {
  DomainXml xml(into);
  ESC_TRY(xml.parse());
  Domain(xml, into).judge();
  check_known_elements(xml, into);
  return {};
}

}  // namespace esc::policy
