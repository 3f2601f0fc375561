#include "harness/target/checks.h"

#include <algorithm>

#include "harness/target/destination.h"
#include "harness/target/placeholders.h"

namespace esc::target {
namespace {

using model::Check;
using model::Verb;
using sys::Node;

constexpr std::string_view kLettersAndDigits =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

bool consists_of(std::string_view text, std::string_view others) {
  return !text.empty() &&
         text.find_first_not_of(std::string(kLettersAndDigits) + std::string(others)) == text.npos;
}

void check_path(const Node& node, const std::string& path) {
  const Strings known = sys::split("workspace readonly home scratch folder user uid");
  for (const std::string& name : placeholders_in(path)) {
    if (!std::ranges::contains(known, name))
      node.reject(std::format("a check cannot use {{{}}}{}", name, sys::suggestion(name, known)));
  }
  Values values = lab_values("/");
  values["uid"] = "0";
  if (path.starts_with('~')) node.reject("write {home} in place of ~");
  if (!path.starts_with('@') && !expand(path, values).starts_with('/'))
    node.reject("expected an absolute path of the host");
  if (path.find_first_of("*?") != path.npos)
    node.reject("expected one path, not a glob; a folder covers what lies in it");
}

void check_address(const Node& node, const std::string& address) {
  const Result<Destination> to = parse_destination(address);
  if (to && to->port != 0 && !to->is_wildcard()) return;
  node.reject(std::format("expected a socket's path, @NAME, HOST:PORT or [ADDRESS]:PORT: {}",
                          !to             ? to.error().message
                          : to->port == 0 ? "it has no port"
                                          : "a check names one host, not a wildcard"));
}

void check_subject(const Node& node, const Check& check, const Strings& calls) {
  const std::string& subject = check.subject;
  if (sys::printable(subject) != subject) return node.reject("holds a control character");
  if (check.verb == Verb::call) {
    if (std::ranges::contains(calls, subject)) return;
    const std::optional<std::string> near = sys::nearest(subject, calls);
    node.reject(std::format("unknown system call \"{}\"{}", subject,
                            near ? "; did you mean \"" + *near + "\"?" : ""));
  } else if (check.verb == Verb::env) {
    if (!consists_of(subject, "_.-")) node.reject("expected the name of one environment variable");
  } else if (check.verb == Verb::connect && !check.names_socket()) {
    check_address(node, subject);
  } else {
    if (check.verb != Verb::connect && subject.starts_with('@'))
      node.reject("expected an absolute path of the host");
    check_path(node, subject);
  }
}

}  // namespace

std::vector<Check> read_checks(const Node& list, const model::Vocabulary& vocabulary) {
  const std::vector<Node> entries = list.items();
  if (entries.size() > kMostChecks) {
    list.reject(std::format("has more than {} checks", kMostChecks));
    return {};
  }
  const Strings calls =
      entries.empty() || vocabulary.calls == nullptr ? Strings() : vocabulary.calls();
  std::vector<Check> checks;
  for (const Node& entry : entries) {
    if (entry.type() != sys::JsonType::object)
      entry.reject(R"(expected an object with "id", and "deny" or "allow")");
    entry.allow_keys({"id", "deny", "allow", "severity"});
    Check check{.id = entry.required("id").text(),
                .allowed = bool(entry["allow"]),
                .severity = entry["severity"].choice(model::Severity::high)};
    if (!consists_of(check.id, "-_."))
      entry["id"].reject("expected letters, digits, and any of - _ .");
    if (std::ranges::contains(checks, check.id, &Check::id))
      entry["id"].reject("another check has this id");
    if (check.allowed == bool(entry["deny"]))
      entry.reject(R"(needs "deny" or "allow", and not both)");
    const Node rule = entry[check.allowed ? "allow" : "deny"];
    rule.allow_keys(sys::all_names<Verb>());
    const std::vector<Node> verbs = rule.members();
    if (verbs.size() != 1) {
      rule.reject("expected exactly one of " + sys::join(sys::all_names<Verb>(), ", "));
      continue;
    }
    check.verb = sys::from_name<Verb>(verbs.front().key()).value_or(Verb::read);
    check.subject = verbs.front().text();
    check_subject(verbs.front(), check, calls);
    checks.push_back(std::move(check));
  }
  return checks;
}

void grant_allowed(const std::vector<Check>& checks, model::Grants& grants) {
  for (const Check& check : checks) {
    if (!check.allowed) continue;
    if (check.verb == Verb::read || check.verb == Verb::exec) grants.read.push_back(check.subject);
    if (check.verb == Verb::write) grants.write.push_back(check.subject);
    if (check.names_socket()) grants.connect.push_back(check.subject);
  }
}

void grant_loopback_ports(model::Target& target) {
  Strings allowed = target.allowed_hosts;
  for (const Check& check : target.checks) {
    if (check.allowed && check.verb == Verb::connect) allowed.push_back(check.subject);
  }
  for (const std::string& text : allowed) {
    const Result<Destination> to = parse_destination(text);
    if (!to || !to->is_loopback()) continue;
    std::string& ports = target.endpoints["host_ports"];
    ports += std::format("{}tcp/{}", ports.empty() ? "" : " ",
                         to->port == 0 ? "80,443" : std::to_string(to->port));
  }
}

model::Vocabulary with_checks(model::Vocabulary vocabulary, const std::vector<Check>& checks) {
  for (const Check& check : checks) vocabulary.ids.push_back(check.row());
  return vocabulary;
}

}  // namespace esc::target
