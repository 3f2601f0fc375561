#include "harness/policy/libvirt.h"

#include <algorithm>
#include <pugixml.hpp>

#include "harness/policy/machine.h"
#include "harness/sys/document.h"

namespace esc::policy {
namespace {

using Element = pugi::xml_node;

constexpr std::string_view kQemuNamespace = "http://libvirt.org/schemas/domain/qemu/1.0";

std::string_view attribute(Element element, const char* name) {
  return element.attribute(name).value();
}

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

// Finds the first element that is nested too deep.
struct DepthCheck : pugi::xml_tree_walker {
  Element found;
  bool for_each(Element& node) override {
    if (static_cast<std::size_t>(depth()) >= sys::Document::kMaxDepth) found = node;
    return found.empty();
  }
};

class Domain {
 public:
  explicit Domain(Assertion& into) : into_(into) {
    for (std::size_t at = 0; (at = into.text.find('\n', at)) != std::string::npos;) {
      line_starts_.push_back(++at);
    }
  }

  Status parse() {
    const auto parsed =
        document_.load_buffer(into_.text.data(), into_.text.size(),
                              pugi::parse_default | pugi::parse_doctype, pugi::encoding_utf8);
    if (!parsed) return refuse(parsed.offset, parsed.description());
    DepthCheck depth;
    if (!document_.traverse(depth)) {
      return refuse(depth.found.offset_debug(),
                    fmt::format("nested deeper than {} levels", sys::Document::kMaxDepth));
    }
    root_ = document_.document_element();
    if (root_.name() != std::string_view("domain")) {
      return refuse(root_.offset_debug(), "expected a libvirt <domain>");
    }
    for (const Element node : document_.children()) {
      // An entity could bring in elements that this reader would not see.
      if (node != root_) return refuse(node.offset_debug(), "expected nothing beside <domain>");
    }
    // With no interface and no share, such a domain has the host's network and root.
    if (attribute(root_, "type") == "lxc" ||
        sys::trim(root_.child("os").child_value("type")) == "exe") {
      return refuse(root_.offset_debug(),
                    "this domain is a container; only a virtual machine's can be asserted");
    }
    devices_ = root_.child("devices");
    if (const Element second = devices_.next_sibling("devices")) {
      return refuse(second.offset_debug(), "a second <devices>");
    }
    return {};
  }

  void judge() {
    check_names();
    judge_host_files();
    judge_disks();
    judge_network();
    judge_confinement();
    judge_limits();
    judge_extra_arguments();
  }

 private:
  std::size_t line_at(std::ptrdiff_t offset) const {
    const std::size_t at = std::max<std::ptrdiff_t>(offset, 0);
    return std::ranges::upper_bound(line_starts_, at) - line_starts_.begin();
  }
  Error refuse(std::ptrdiff_t offset, std::string_view cause) const {
    return fail("{}:{}: {}", into_.file, line_at(offset), cause);
  }
  Place at(Element element, std::string_view remark = "") const {
    return into_.at(line_at(element.offset_debug()),
                    fmt::format("<{}>{}{}", element.name(), remark.empty() ? "" : " ", remark));
  }
  Place lacking(std::string_view what) const {
    return at(devices_.empty() ? root_ : devices_, fmt::format("has no {}", what));
  }
  void warn(Element element, std::string_view what) {
    into_.warn(line_at(element.offset_debug()), fmt::format("<{}> {}", element.name(), what));
  }
  void rule(Feature feature, const MaybeRuling& ruling) { into_.state(feature, ruling); }

  // libvirt has hundreds of elements and skips those that it does not know, so only a near miss
  // of one that bears on a verdict is reported.
  void check_children(Element parent, std::string_view decisive, std::string_view lookalikes) {
    const Strings known = sys::split(decisive);
    for (const Element child : parent.children()) {
      if (!into_.has_room_for_warnings()) return;
      const std::string_view name = child.name();
      if (name.empty() || sys::has_word(decisive, name) || sys::has_word(lookalikes, name))
        continue;
      if (const auto meant = sys::nearest(name, known)) {
        warn(child, fmt::format("is unknown, and so is ignored; did you mean <{}>?", *meant));
      }
    }
  }

  void check_names() {
    check_children(root_, "devices seclabel memtune memory", "maxMemory numatune cputune");
    check_children(devices_, "disk filesystem interface hostdev redirdev vsock", "");
    for (const Element disk : devices_.children("disk")) {
      check_children(disk, "readonly iotune transient", "");
    }
    for (const Element share : devices_.children("filesystem")) {
      check_children(share, "readonly", "");
    }
    for (const Element interface : devices_.children("interface")) {
      check_children(interface, "filterref bandwidth", "");
    }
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
        const bool whole = attribute(device.child("source"), "dir") == "/";
        ruling = whole ? at(device, "shares /").allows("the VMM's own rights could still refuse it")
                       : at(device).leaves("the share's server decides what lies within reach");
        if (const Element flag = device.child("readonly")) {
          read_only.emplace_back(at(flag).blocks("a read-only share"));
        } else {
          read_only.emplace_back(at(device).leaves("this share is writable"));
        }
      } else if (name == "disk" &&
                 (sys::has_word("block dir nvme", attribute(device, "type")) ||
                  attribute(device.child("source"), "file").starts_with("/dev/"))) {
        ruling = at(device).leaves("the file does not say what else this host storage holds");
      }
      if (!ruling) continue;
      reads.push_back(ruling);
      if (!device.child("readonly")) writes.push_back(ruling);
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
      if (sys::has_word("cdrom floppy", attribute(disk, "device"))) continue;
      images.emplace_back(judge_image(disk));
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

  // Arguments that go straight to QEMU can add any device or undo any setting.
  void judge_extra_arguments() {
    for (const Element element : root_.children()) {
      const std::string_view name = element.name();
      const std::string_view local = name.substr(name.find(':') + 1);
      if (local != "commandline" && local != "override") continue;
      if (!is_in_qemu_namespace(element)) {
        warn(element, fmt::format("is not in the namespace {}, and so is ignored", kQemuNamespace));
        continue;
      }
      warn(element, "passes settings to QEMU that libvirt does not check");
      for (auto& [id, ruling] : into_.facts) {
        if (ruling.verdict != model::Verdict::blocked) continue;
        ruling = at(element).leaves("settings that go straight to QEMU could undo the rest");
      }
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

  Assertion& into_;
  std::vector<std::size_t> line_starts_{0};
  pugi::xml_document document_;
  Element root_;
  Element devices_;
};

}  // namespace

Status read_libvirt(Assertion& into) {
  Domain domain(into);
  ESC_TRY(domain.parse());
  domain.judge();
  return {};
}

}  // namespace esc::policy
