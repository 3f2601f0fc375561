// A libvirt domain as XML: parsing it, and citing its elements.
#pragma once

#include <pugixml.hpp>

#include "harness/policy/assertion.h"
#include "harness/sys/result.h"

namespace esc::policy {

using Element = pugi::xml_node;

inline std::string_view attribute(Element element, const char* name) {
  return element.attribute(name).value();
}

class DomainXml {
 public:
  explicit DomainXml(Assertion& file);

  // Fails for what libvirt would not define as a virtual machine.
  Status parse();

  Element root() const { return document_.document_element(); }
  Element devices() const { return root().child("devices"); }
  Place at(Element element, std::string_view remark = "") const;
  void warn(Element element, std::string_view what) const;

 private:
  std::size_t line_at(std::ptrdiff_t offset) const;
  Error refuse(std::ptrdiff_t offset, std::string_view cause) const;
  Status check_domain() const;

  Assertion& file_;
  std::vector<std::size_t> line_starts_{0};
  pugi::xml_document document_;
};

// Leaves undecided what each element or backend that the reader does not model could change.
void check_known_elements(const DomainXml& xml, Assertion& into);

}  // namespace esc::policy
