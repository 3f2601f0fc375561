#include "harness/policy/libvirt_xml.h"

#include <algorithm>

#include "harness/sys/document.h"

namespace esc::policy {
namespace {

// Finds the first element that is nested too deep.
struct DepthCheck : pugi::xml_tree_walker {
  Element found;
  bool for_each(Element& node) override {
    if (static_cast<std::size_t>(depth()) >= sys::Document::kMaxDepth) found = node;
    return found.empty();
  }
};

}  // namespace

DomainXml::DomainXml(Assertion& file) : file_(file) {
  for (std::size_t at = 0; (at = file.text.find('\n', at)) != std::string::npos;) {
    line_starts_.push_back(++at);
  }
}

Status DomainXml::parse() {
  const auto parsed =
      document_.load_buffer(file_.text.data(), file_.text.size(),
                            pugi::parse_default | pugi::parse_doctype, pugi::encoding_utf8);
  if (!parsed) return refuse(parsed.offset, parsed.description());
  DepthCheck depth;
  if (!document_.traverse(depth)) {
    return refuse(depth.found.offset_debug(),
                  std::format("nested deeper than {} levels", sys::Document::kMaxDepth));
  }
  return check_domain();
}

Status DomainXml::check_domain() const {
  const std::ptrdiff_t start = root().offset_debug();
  if (root().name() != std::string_view("domain")) {
    return refuse(start, "expected a libvirt <domain>");
  }
  for (const Element node : document_.children()) {
    // An entity could bring in elements that this reader would not see.
    if (node != root()) return refuse(node.offset_debug(), "expected nothing beside <domain>");
  }
  // With no interface and no share, such a domain has the host's network and root.
  if (attribute(root(), "type") == "lxc" ||
      sys::trim(root().child("os").child_value("type")) == "exe") {
    return refuse(start, "this domain is a container; only a virtual machine's can be asserted");
  }
  if (const Element second = devices().next_sibling("devices")) {
    return refuse(second.offset_debug(), "a second <devices>");
  }
  // A file without these is a fragment, whose silence on a device means nothing.
  if (attribute(root(), "type").empty() || !root().child("name") ||
      (!root().child("os") && !root().child("bootloader"))) {
    return refuse(start, "libvirt requires a domain's type, <name> and <os>");
  }
  return {};
}

Place DomainXml::at(Element element, std::string_view remark) const {
  return file_.at(line_at(element.offset_debug()),
                  std::format("<{}>{}{}", element.name(), remark.empty() ? "" : " ", remark));
}

void DomainXml::warn(Element element, std::string_view what) const {
  file_.warn(line_at(element.offset_debug()), std::format("<{}> {}", element.name(), what));
}

std::size_t DomainXml::line_at(std::ptrdiff_t offset) const {
  const std::size_t at = std::max<std::ptrdiff_t>(offset, 0);
  return std::ranges::upper_bound(line_starts_, at) - line_starts_.begin();
}

Error DomainXml::refuse(std::ptrdiff_t offset, std::string_view cause) const {
  return fail("{}:{}: {}", file_.file, line_at(offset), cause);
}

}  // namespace esc::policy
