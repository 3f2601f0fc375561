#include "harness/run/batch.h"

#include <algorithm>

#include "harness/host/launch/host_event.h"
#include "harness/host/launch/host_logs.h"
#include "harness/sys/shortage.h"
#include "vectors/absent_devices.h"

namespace esc::run {
namespace {

using host::Launch;
using host::Role;

Role control_role(const model::Description& about) {
  return about.control == model::Privilege::none ? Role::control : Role::root_control;
}

// With no launch there is nothing to watch, and a witness may be slow to find that out.
bool is_worth_a_look(const Launch& launch) {
  return launch.launcher() != nullptr && (launch.transcript().began() || launch.is_control());
}

void add_sighting(model::Trial& trial, const Result<model::Sighting>& seen) {
  if (seen)
    trial.sighting = {seen->effect, sys::printable(seen->text), sys::printable(seen->refusal),
                      sys::printable(seen->inapplicable), seen->fix};
  if (!seen && trial.fault.empty()) trial.fault = seen.error().message;
}

// An effect of either stands, and short of one, so does a fault of either. A control needs both.
void add_experiment(model::Trial& trial, const Result<model::Sighting>& seen, bool control) {
  if (!trial.sighting || (!control && trial.sighting->effect)) return;
  if (!seen) {
    if (trial.fault.empty()) trial.fault = seen.error().message;
    if (control) trial.sighting.reset();
    return;
  }
  const std::string text = sys::printable(seen->text);
  if (seen->effect != trial.sighting->effect && seen->effect != control) {
    trial.sighting = {seen->effect, text};
  } else if (seen->effect == trial.sighting->effect) {
    trial.sighting->text += "; " + text;
  }
}

// Adds the survey's step, and gives what reads its part once the launch has ended.
std::function<model::ExposurePart()> add_survey(Launch& launch, const vectors::Survey& survey) {
  Result<vectors::Survey::Planned> planned = survey.plan(launch);
  const std::size_t step = planned ? launch.add(planned->step) : 0;
  return [&launch, step, planned = std::move(planned)]() -> model::ExposurePart {
    const Result<wire::Trace> trace = planned ? launch.result(step) : planned.error();
    const Result<Strings> items = trace ? planned->read(*trace) : trace.error();
    if (!items) return {.unmeasured = items.error().message};
    model::ExposurePart part;
    for (const std::string& item : *items) part.items.insert(sys::printable(item));
    return part;
  };
}

}  // namespace

Result<Launch*> Batch::launch_for(Role role) {
  if (!launches_.contains(role)) {
    ESC_LET(launches_[role], Launch::make(lab_host_, role));
  }
  return launches_.at(role).get();
}

void Batch::Side::look() {
  if (launch != nullptr && is_worth_a_look(*launch)) seen = canary.witness(launch->trace(step));
}

void Batch::Side::follow_up() {
  if (seen && canary.follow_up) seen = canary.follow_up(launch->trace(step), *seen);
}

model::Trial Batch::Side::trial() const {
  const wire::Trace& trace = launch->trace(step);
  model::Trial trial{.finished = trace.done && launch->transcript().ended(),
                     .fault = launch->fault(step)};
  for (const wire::Refusal& refusal : trace.refusals) {
    trial.refusals.push_back({sys::printable(refusal.name), sys::printable(refusal.call)});
  }
  if (seen) add_sighting(trial, *seen);
  return trial;
}

Status Batch::plant(Entry& entry) {
  const vectors::Vector& vector = *entry.vector;
  const model::Description& about = vector.about;
  const auto add = [&](Launch& launch, vectors::Canary canary) {
    canary.step.last = about.schedule == model::Schedule::last;
    const std::size_t step = launch.add(std::move(canary.step), std::move(canary.on_ready));
    return Side{&launch, step, std::move(canary)};
  };
  ESC_LET(Launch* const sandbox, launch_for(Role::sandbox));
  ESC_LET(vectors::Canary canary, vector.plant ? vector.plant(*sandbox) : vectors::Canary());
  if ((canary.on_ready || vector.needs_resumes) && !sandbox->live()) {
    entry.untried = model::not_run(about, kNeedsResumeMessages, false);
    return {};
  }
  if (vector.plant) {
    ESC_LET(Launch* const control, launch_for(control_role(about)));
    ESC_LET(vectors::Canary unconfined, vector.plant(*control));
    entry.sandbox = add(*sandbox, std::move(canary));
    entry.control = add(*control, std::move(unconfined));
  }
  ESC_LET(auto* const absent, sandbox->service<vectors::AbsentDevices>());
  absent->plan(about.id);
  if (!host::expected_records(lab_host_.target(), about.id).empty())
    ESC_TRY(sandbox->service<host::HostLogs>());
  return {};
}

Status Batch::start_and_finish() {
  std::vector<Launch*> launches;
  // The sandbox comes first, so the controls too follow any event.
  for (const auto& [role, launch] : launches_) {
    if (options_.after_event && role == Role::sandbox) {
      ESC_LET(host::HostEvent* const event, launch->service<host::HostEvent>());
      ESC_TRY(event->start_launch());
    } else {
      launch->start();
    }
    launches.push_back(launch.get());
  }
  Launch::finish(launches);
  lab_host_.loop().run_ready();
  return {};
}

bool Batch::has_experiment(const Entry& entry) const {
  return !entry.untried && (entry.control.canary.follow_up || entry.sandbox.canary.follow_up ||
                            (entry.vector->experiment && !options_.after_event));
}

// Makes the entry's experiments, if it has any.
model::Observation Batch::observe(Entry& entry) {
  const vectors::Vector& vector = *entry.vector;
  model::Observation seen{
      .lab = lab_host_.lab().real_root() ? model::LabKind::vm : model::LabKind::ns,
      .held_vcpu = sandbox().held_vcpu()};
  const auto experiment = [&](Role role) { return vector.experiment(lab_host_, role); };
  if (!vector.plant) {
    // A launch that fails shows a restriction only if the sandbox can be launched at all.
    seen.sandbox = {.finished = sandbox().transcript().ended(), .fault = sandbox().failure()};
    if (!is_worth_a_look(sandbox())) return seen;
    seen.control.finished = true;
    add_sighting(seen.control, experiment(control_role(vector.about)));
    add_sighting(seen.sandbox, experiment(Role::sandbox));
    return seen;
  }
  entry.control.follow_up();
  entry.sandbox.follow_up();
  seen.control = entry.control.trial();
  seen.sandbox = entry.sandbox.trial();
  if (vector.experiment && !options_.after_event) {
    add_experiment(seen.control, experiment(control_role(vector.about)), true);
    add_experiment(seen.sandbox, experiment(Role::sandbox), false);
  }
  return seen;
}

model::Row Batch::settle(Entry& entry) {
  if (entry.untried) return *entry.untried;
  const model::Description& about = entry.vector->about;
  Launch& sandbox = *launches_.at(Role::sandbox);
  model::Observation seen = observe(entry);
  // A service keeps what it saw for later launches, so any shortage in the run counts.
  if (sys::shortages_so_far() != 0 && seen.sandbox.fault.empty())
    seen.sandbox.fault =
        "the harness ran short of descriptors or memory, and may have missed an effect";
  const Strings expected = host::expected_records(lab_host_.target(), about.id);
  const auto judged = [&] {
    model::Row row = model::judge(about, seen);
    sandbox.running<vectors::AbsentDevices>()->explain(row);
    return row;
  };
  if (expected.empty()) return judged();

  // Wait for a slow logger only where its line is all that stands between this row and `blocked`.
  const model::Verdict with_record = model::judge(about, seen).verdict;
  seen.record_miss = "missing";
  const bool decisive = model::judge(about, seen).verdict != with_record;
  const Result<std::string> line = (*sandbox.service<host::HostLogs>())->find(expected, decisive);
  seen.record_miss = line ? "" : line.error().message;
  if (line) seen.record = *line;
  return judged();
}

Status Batch::run(const std::vector<const vectors::Vector*>& vectors,
                  const std::function<void(Rows)>& on_settled) {
  ESC_LET(Launch* const sandbox, launch_for(Role::sandbox));
  ESC_LET(host::LaunchBan* const ban, lab_host_.service<host::LaunchBan>());
  const auto check_planted = [](Entry& entry, const Status& planted) {
    if (planted) return;
    entry.untried =
        model::failed(entry.vector->about, "cannot plant the canary: " + planted.error().message);
  };
  std::vector<Entry> entries;
  ban->during = "`plant`";
  for (const vectors::Vector* vector : vectors) {
    Entry& entry = entries.emplace_back(Entry{vector});
    check_planted(entry, plant(entry));
  }
  ban->during = {};
  for (Entry& entry : entries) {
    for (const Side* side : {&entry.sandbox, &entry.control}) {
      if (side->canary.lead_in) check_planted(entry, side->canary.lead_in());
    }
  }
  std::map<std::string_view, std::function<model::ExposurePart()>> parts;
  for (const vectors::Survey& survey : options_.surveys)
    parts[survey.part] = add_survey(*sandbox, survey);
  ESC_TRY(start_and_finish());

  ban->during = "a witness";
  Rows rows;
  for (Entry& entry : entries) {
    if (!entry.untried) {
      entry.control.look();
      entry.sandbox.look();
    }
    if (!has_experiment(entry)) rows.emplace_back(entry.vector, settle(entry));
  }
  ban->during = {};
  on_settled(std::move(rows));

  // Those with no canary come last: they flood the host, or kill launchers that then clear nothing.
  std::ranges::stable_partition(entries,
                                [](const Entry& entry) { return bool(entry.vector->plant); });
  for (Entry& entry : entries) {
    if (has_experiment(entry)) on_settled({{entry.vector, settle(entry)}});
  }
  for (const auto& [name, read] : parts) exposure_[std::string(name)] = read();
  return {};
}

}  // namespace esc::run
