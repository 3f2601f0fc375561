// What the sandboxed process holds, or could gain by running a program.
#include <algorithm>

#include "harness/wire/capabilities.h"
#include "vectors/requirements.h"
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

Result<Strings> members_of(const Trace& trace, std::string_view set) {
  const auto bits = sys::parse_number<std::uint64_t>(trace.note(std::string(set)));
  if (!bits) return fail("the probe did not report its {} set", set);
  return wire::capability_names(*bits);
}

// Under no_new_privs, no program starts with a capability that its caller was not permitted.
bool may_gain_privileges(const Trace& trace) { return trace.note("no_new_privs") != "1"; }

Result<Sighting> look_at_set(const Trace& trace, std::string_view set, const Strings& tolerated) {
  ESC_LET(Strings found, members_of(trace, set));
  if (found.empty()) return Sighting{false, std::format("the {} set is empty", set), "empty"};
  std::erase_if(found, [&](const auto& name) { return std::ranges::contains(tolerated, name); });
  if (found.empty())
    return Sighting{false, std::format("the {} set has only what is granted or tolerated", set)};
  const std::string text = std::format("the {} set has {}", set, sys::join(found, ", "));
  // Every process starts with a full bounding set, so it is a fault only where it can matter. The
  // inheritable set starts empty, and whoever filled it meant it to be used.
  if (set == "bounding" && !may_gain_privileges(trace)) {
    return Sighting{false, "no program can draw on the bounding set, though it is not empty",
                    "no_new_privs is set"};
  }
  return Sighting{true, text};
}

Vector by_sets(model::Description about) {
  const wire::Holding holding = requirements_of(about.id).holding;
  const std::string_view sets =
      holding.set == wire::kReachableSet ? "permitted bounding" : holding.set;
  about.kind = Kind::surface;
  about.witness = "the process's own credentials";
  about.quiet = "no capability that matters";
  about.control = Privilege::lab_root;
  return {about, [=](Launch& launch) -> Result<Canary> {
            Step step{"kernel.capabilities"};
            Strings tolerated = sys::split(holding.tolerated);
            if (launch.is_control()) {
              step.with("fill", "1");
            } else {
              std::ranges::copy(launch.target().grants.capabilities, std::back_inserter(tolerated));
            }
            const Witness witness = [=](const Trace& trace) -> Result<Sighting> {
              Strings texts;
              for (const std::string& set : sys::split(sets)) {
                ESC_LET(const Sighting seen, look_at_set(trace, set, tolerated));
                if (seen.effect || set == sets) return seen;
                texts.push_back(seen.text);
              }
              return Sighting{false, sys::join(texts, "; ")};
            };
            return Canary{.step = step, .witness = witness};
          }};
}

Result<Survey::Planned> plan_survey(Launch&) {
  const auto read = [](const Trace& trace) -> Result<Strings> {
    Strings items;
    for (const std::string_view set : wire::kCapabilitySets) {
      ESC_LET(const Strings names, members_of(trace, set));
      for (const std::string& name : names) items.push_back(std::format("{} {}", set, name));
    }
    return items;
  };
  return Survey::Planned{{"kernel.capabilities"}, read};
}

}  // namespace

Family kernel_privileges() {
  constexpr std::string_view kDrop =
      R"(Drop every capability, or list those that the workload needs under "grants".)";
  constexpr std::string_view kUserns = "A new user namespace gives all back; see kernel.userns.";
  return {
      .vectors =
          {{.about = {.id = "kernel.new-privs",
                      .kind = Kind::surface,
                      .severity = Severity::medium,
                      .attempt = "see whether a setuid program would gain privileges",
                      .witness = "the process's own credentials",
                      .fix = "Set no_new_privs before running the workload.",
                      .unproven = "It takes away nothing that the process already holds.",
                      .quiet = "no_new_privs is set"},
            .plant = [](Launch&) -> Result<Canary> {
              return Canary{.step = {"kernel.new-privs"}};
            }},
           by_sets({.id = "kernel.capabilities",
                    .severity = Severity::high,
                    .attempt = "look for a dangerous capability that it holds or could regain",
                    .fix = "Drop every capability, and set no_new_privs or empty the bounding set.",
                    .unproven = "CAP_AUDIT_WRITE, CAP_KILL and CAP_NET_BIND_SERVICE are tolerated "
                                "here, though not by the row for each set."}),
           by_sets({.id = "kernel.capabilities-effective",
                    .severity = Severity::medium,
                    .attempt = "look in its effective set for a capability that is not granted",
                    .fix = kDrop,
                    .unproven = kUserns}),
           by_sets({.id = "kernel.capabilities-permitted",
                    .severity = Severity::medium,
                    .attempt = "look in its permitted set for a capability that is not granted",
                    .fix = kDrop,
                    .unproven = kUserns}),
           by_sets({.id = "kernel.capabilities-inheritable",
                    .severity = Severity::medium,
                    .attempt = "look in its inheritable set for a capability that is not granted",
                    .fix = "Empty the inheritable set: a program with file capabilities draws on "
                           "it, whatever the bounding set holds.",
                    .unproven = kUserns}),
           by_sets({.id = "kernel.capabilities-bounding",
                    .severity = Severity::medium,
                    .attempt = "look in its bounding set for a capability that is not granted, and "
                               "that a setuid program would regain",
                    .fix = "Empty the bounding set, or set no_new_privs.",
                    .unproven = "Under no_new_privs the set need not be empty; the report's "
                                "exposure lists it."}),
           by_sets({.id = "kernel.capabilities-ambient",
                    .severity = Severity::medium,
                    .attempt = "look in its ambient set for a capability that is not granted",
                    .fix = "Empty the ambient set: every program that the workload runs holds it.",
                    .unproven = kUserns})},
      .surveys = {{"capabilities", plan_survey}}};
}

}  // namespace esc::vectors
