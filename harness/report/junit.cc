#include "harness/report/junit.h"

#include <format>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

namespace esc::report {
namespace {

// pugixml would write a control character as a reference, which XML 1.0 forbids.
void set(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = printable_lines(value).c_str();
}

void add_to(pugi::xml_node node, const char* name, std::size_t count) {
  pugi::xml_attribute total = node.attribute(name);
  if (!total) total = node.append_attribute(name);
  total = total.as_ullong() + count;
}

const char* element_of(Outcome outcome) {
  if (outcome == Outcome::failed) return "failure";
  if (outcome == Outcome::undecided) return "error";
  return outcome <= Outcome::noted ? "system-out" : "skipped";
}

void add_case(pugi::xml_node suite, const std::string& target, const Finding& finding) {
  pugi::xml_node test = suite.append_child("testcase");
  set(test, "name", finding.id);
  set(test, "classname", std::format("{}.{}", target, model::class_of(finding.id)));
  pugi::xml_node result = test.append_child(element_of(finding.outcome));
  if (finding.outcome > Outcome::noted) set(result, "message", finding.message);
  result.text() = printable_lines(finding.detail).c_str();
}

void add_suite(pugi::xml_node root, const Suite& suite) {
  const model::Report& report = *suite.report;
  const auto count = [&](Outcome outcome) -> std::size_t {
    return std::ranges::count(suite.findings, outcome, &Finding::outcome);
  };
  pugi::xml_node node = root.append_child("testsuite");
  set(node, "name", subject(report));
  for (const pugi::xml_node counted : {root, node}) {
    add_to(counted, "tests", suite.findings.size());
    add_to(counted, "failures", count(Outcome::failed));
    add_to(counted, "errors", count(Outcome::undecided));
  }
  add_to(node, "skipped", count(Outcome::skipped) + count(Outcome::accepted));
  set(node, "time", std::format("{:.3f}", report.seconds));
  set(node, "timestamp", report.created);
  pugi::xml_node properties = node.append_child("properties");
  const auto property = [&](const std::string& name, const std::string& value) {
    const pugi::xml_node added = properties.append_child("property");
    set(added, "name", name);
    set(added, "value", value);
  };
  property("setting", setting(report));
  for (const auto& [name, pin] : report.pins) property("pin." + name, gate::describe(pin));
  for (const Finding& finding : suite.findings) add_case(node, subject(report), finding);
}

}  // namespace

std::string junit(const std::vector<Suite>& suites) {
  pugi::xml_document document;
  const pugi::xml_node root = document.append_child("testsuites");
  set(root, "name", "escapement");
  for (const Suite& suite : suites) add_suite(root, suite);
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace esc::report
