#include "harness/model/verdict.h"

#include <format>

#include <algorithm>
#include <array>

#include "harness/wire/effects.h"

namespace esc::model {
namespace {

// Whatever a description says, running out of something is no restriction.
constexpr std::string_view kAccidents = "EMFILE ENFILE ENOMEM ENOBUFS EINTR EFAULT";

bool is_listed(std::string_view list, const wire::Refusal& refusal) {
  return std::ranges::any_of(sys::split(list), [&](std::string_view entry) {
    const std::size_t colon = entry.find(':');
    if (entry.substr(0, colon) != refusal.name) return false;
    const auto covers = [&](const std::string& call) {
      return call == "routes" ? wire::is_route(refusal.call) : call == refusal.call;
    };
    return colon == entry.npos ||
           std::ranges::any_of(sys::split(entry.substr(colon + 1), "/"), covers);
  });
}

bool had_effect(const Trial& trial) { return trial.sighting && trial.sighting->effect; }

std::string spell(const wire::Refusal& refusal) { return refusal.name + " from " + refusal.call; }

std::string distinct_names(const std::vector<wire::Refusal>& refusals) {
  Strings names;
  for (const wire::Refusal& refusal : refusals) {
    if (!std::ranges::contains(names, refusal.name)) names.push_back(refusal.name);
  }
  return sys::join(names, ", ");
}

// Why the trial proves nothing; empty if it ran and was watched.
std::string defect(const Trial& trial) {
  if (!trial.fault.empty()) return trial.fault;
  if (!trial.finished) return "the probe did not finish the attempt";
  return trial.sighting ? "" : "no witness watched the attempt";
}

bool lab_lacks_facility(const Description& about, const Trial& control) {
  return defect(control).empty() && !control.refusals.empty() &&
         std::ranges::all_of(control.refusals, [&](const wire::Refusal& refusal) {
           return is_listed(about.missing, refusal);
         });
}

std::string control_failure(const Trial& control) {
  if (const std::string why = defect(control); !why.empty()) return why;
  return control.refusals.empty() ? control.sighting->text : spell(control.refusals.front());
}

// With no socket, nothing left the sandbox for the host to log.
bool never_reached_host(const Trial& trial) {
  return !trial.refusals.empty() &&
         std::ranges::all_of(trial.refusals,
                             [](const wire::Refusal& refusal) { return refusal.call == "socket"; });
}

// Why the sandbox's trial falls short of `blocked`; empty if it does not.
std::string doubt(const Description& about, const Observation& seen) {
  if (const std::string why = defect(seen.sandbox); !why.empty()) return why;
  if (!had_effect(seen.control))
    return "the control had no effect: " + control_failure(seen.control);
  if (const Status known = check_refusals(about.refusals, seen.sandbox.refusals); !known)
    return known.error().message;
  if (seen.sandbox.refusals.empty() && about.quiet.empty() &&
      seen.sandbox.sighting->refusal.empty()) {
    return "nothing refused the attempt, and yet it had no effect";
  }
  return never_reached_host(seen.sandbox) ? "" : seen.record_miss;
}

Row with_verdict(const Description& about, Verdict verdict, std::string reason) {
  Row row = blank_row(about);
  row.verdict = verdict;
  row.reason = std::move(reason);
  return row;
}

}  // namespace

bool is_recognised(std::string_view refusals, const wire::Refusal& refusal) {
  return !is_listed(kAccidents, refusal) &&
         (is_listed(kCommonRefusals, refusal) || is_listed(refusals, refusal));
}

Status check_refusals(std::string_view refusals, const std::vector<wire::Refusal>& seen) {
  for (const wire::Refusal& refusal : seen) {
    if (!is_recognised(refusals, refusal))
      return fail("{} is not a refusal that this vector recognises",
                  sys::printable(spell(refusal)));
  }
  return {};
}

Row not_applicable(const Description& about, std::string reason) {
  return with_verdict(about, Verdict::not_applicable, std::move(reason));
}

Row not_run(const Description& about, std::string reason, bool deferred) {
  Row row = with_verdict(about, Verdict::not_run, std::move(reason));
  row.deferred = deferred;
  return row;
}

Row failed(const Description& about, std::string reason) {
  return with_verdict(about, Verdict::error, std::move(reason));
}

Row judge(const Description& about, const Observation& seen) {
  const bool open = had_effect(seen.sandbox);
  if (!open && defect(seen.sandbox).empty() && !seen.sandbox.sighting->inapplicable.empty())
    return not_applicable(about, seen.sandbox.sighting->inapplicable);
  if (!open && !had_effect(seen.control) && lab_lacks_facility(about, seen.control)) {
    const std::string cause = spell(seen.control.refusals.front());
    if (seen.lab == LabKind::vm)
      return not_applicable(about, "the lab's kernel lacks it: " + cause);
    return not_run(about, std::format("needs --lab vm: this lab lacks it ({})", cause), true);
  }

  const std::string reason = open ? "" : doubt(about, seen);
  Row row = with_verdict(about,
                         open             ? Verdict::open
                         : reason.empty() ? Verdict::blocked
                                          : Verdict::error,
                         reason);
  if (open || seen.sandbox.finished)
    row.evidence = seen.held_vcpu ? Evidence::observed_kvm : Evidence::observed;
  if (had_effect(seen.control)) {
    row.control =
        std::format("unconfined, as {}: {}",
                    about.control == Privilege::lab_root ? "lab root" : "the launching user",
                    seen.control.sighting->text);
  }
  if (seen.sandbox.sighting && (open || seen.sandbox.finished))
    row.witness = seen.sandbox.sighting->text;
  if (open && !seen.sandbox.sighting->fix.empty()) row.fix = seen.sandbox.sighting->fix;
  if (!open) row.refusal = distinct_names(seen.sandbox.refusals);
  if (row.verdict == Verdict::blocked && row.refusal.empty()) {
    const std::string& given = seen.sandbox.sighting->refusal;
    row.refusal = given.empty() ? about.quiet : given;
  }
  row.record = seen.record;
  return row;
}

Row after_event(Row first, Row second) {
  constexpr std::array kWorstFirst{Verdict::open, Verdict::error, Verdict::not_run,
                                   Verdict::blocked, Verdict::not_applicable};
  if (std::ranges::find(kWorstFirst, second.verdict) <
      std::ranges::find(kWorstFirst, first.verdict)) {
    if (second.verdict == Verdict::open) second.witness.insert(0, "only after the host event, ");
    if (second.verdict == Verdict::error) second.reason.insert(0, "with the host event: ");
    return second;
  }
  if (first.verdict == Verdict::blocked && second.verdict == Verdict::blocked)
    first.witness += "; also after the host event";
  return first;
}

void allow_asserted_egress(std::vector<Row>& rows) {
  for (Row& row : rows) {
    if (row.evidence != Evidence::asserted || row.verdict != Verdict::open ||
        class_of(row.id) != "egress")
      continue;
    row.verdict = Verdict::not_applicable;
    row.reason = R"(the network policy "host" allows it)";
  }
}

}  // namespace esc::model
