#include "harness/run/batch.h"

#include <algorithm>

#include "harness/bench/host_logs.h"
#include "harness/sys/shortage.h"

namespace esc::run {
namespace {

using bench::Role;
using bench::Scene;

model::Trial trial_of(const Scene& scene, std::size_t step, const vectors::Witness& witness) {
  const wire::Trace& trace = scene.trace(step);
  model::Trial trial{.finished = trace.done && scene.transcript().ended(),
                     .fault = scene.fault(step)};
  for (const wire::Refusal& refusal : trace.refusals) {
    trial.refusals.push_back({sys::printable(refusal.name), sys::printable(refusal.call)});
  }
  // With no launch there is nothing to watch, and a witness may be slow to find that out.
  if (scene.launcher() == nullptr || (!scene.transcript().began() && !scene.is_control()))
    return trial;
  const Result<model::Sighting> seen = witness(trace);
  if (seen)
    trial.sighting = {seen->effect, sys::printable(seen->text), sys::printable(seen->refusal),
                      sys::printable(seen->inapplicable)};
  if (!seen && trial.fault.empty()) trial.fault = seen.error().message;
  return trial;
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

// Adds the survey's step, and gives what reads its part once the scene has ended.
std::function<model::ExposurePart()> add_survey(Scene& scene, const vectors::Survey& survey) {
  Result<vectors::Survey::Planned> planned = survey.plan(scene);
  const std::size_t step = planned ? scene.add(planned->step) : 0;
  return [&scene, step, planned = std::move(planned)]() -> model::ExposurePart {
    const Result<wire::Trace> trace = planned ? scene.result(step) : planned.error();
    const Result<Strings> items = trace ? planned->read(*trace) : trace.error();
    if (!items) return {.unmeasured = items.error().message};
    model::ExposurePart part;
    for (const std::string& item : *items) part.items.insert(sys::printable(item));
    return part;
  };
}

}  // namespace

Result<Scene*> Batch::scene_for(Role role) {
  if (!scenes_.contains(role)) {
    ESC_LET(scenes_[role], Scene::make(bench_, role));
  }
  return scenes_.at(role).get();
}

Status Batch::plant(Entry& entry) {
  const model::Description& about = entry.vector->about;
  const auto add = [&](Scene& scene, vectors::Canary canary) {
    canary.step.last = about.schedule == model::Schedule::last;
    return Planted{&scene, scene.add(std::move(canary.step), std::move(canary.on_ready)),
                   std::move(canary.witness)};
  };
  ESC_LET(Scene* const sandbox, scene_for(Role::sandbox));
  ESC_LET(vectors::Canary canary, entry.vector->plant(*sandbox));
  if (canary.on_ready && !bench_.target().delivery.live) {
    entry.settled = model::not_run(
        about, "needs a launcher that passes input and output while the sandbox runs", false);
    return {};
  }
  ESC_LET(Scene* const control,
          scene_for(about.control == model::Privilege::none ? Role::control : Role::root_control));
  ESC_LET(vectors::Canary unconfined, entry.vector->plant(*control));
  entry.sandbox = add(*sandbox, std::move(canary));
  entry.control = add(*control, std::move(unconfined));
  if (!bench::expected_records(bench_.target(), about.id).empty())
    ESC_TRY(sandbox->service<bench::HostLogs>());
  return {};
}

model::Row Batch::judge(const Entry& entry) {
  const model::Description& about = entry.vector->about;
  Scene& sandbox = *entry.sandbox.scene;
  model::Observation seen{
      .lab = bench_.host().real_root() ? model::LabKind::vm : model::LabKind::ns,
      .held_vcpu = sandbox.held_vcpu(),
      .control = trial_of(*entry.control.scene, entry.control.step, entry.control.witness),
      .sandbox = trial_of(sandbox, entry.sandbox.step, entry.sandbox.witness)};
  if (const vectors::Experiment& experiment = entry.vector->experiment) {
    add_experiment(seen.control, experiment(bench_, entry.control.scene->role()), true);
    add_experiment(seen.sandbox, experiment(bench_, Role::sandbox), false);
  }
  // A service keeps what it saw for later launches, so any shortage in the run counts.
  if (sys::shortages_so_far() != 0 && seen.sandbox.fault.empty())
    seen.sandbox.fault =
        "the harness ran short of descriptors or memory, and may have missed an effect";
  const Strings expected = bench::expected_records(bench_.target(), about.id);
  if (expected.empty()) return model::judge(about, seen);

  // Wait for a slow logger only where its line is all that stands between this row and `blocked`.
  const model::Verdict with_record = model::judge(about, seen).verdict;
  seen.record_miss = "missing";
  const bool decisive = model::judge(about, seen).verdict != with_record;
  const Result<std::string> line = (*sandbox.service<bench::HostLogs>())->find(expected, decisive);
  seen.record_miss = line ? "" : line.error().message;
  if (line) seen.record = *line;
  return model::judge(about, seen);
}

Result<std::vector<model::Row>> Batch::run(const std::vector<const vectors::Vector*>& vectors) {
  ESC_LET(Scene* const sandbox, scene_for(Role::sandbox));
  std::vector<Entry> entries;
  for (const vectors::Vector* vector : vectors) {
    Entry& entry = entries.emplace_back(Entry{vector});
    if (const Status planted = plant(entry); !planted) {
      entry.settled =
          model::failed(vector->about, "cannot plant the canary: " + planted.error().message);
    }
  }
  std::map<std::string_view, std::function<model::ExposurePart()>> parts;
  for (const vectors::Survey& survey : surveys_) parts[survey.part] = add_survey(*sandbox, survey);
  std::vector<Scene*> scenes;
  for (const auto& [role, scene] : scenes_) {
    scene->start();
    scenes.push_back(scene.get());
  }
  Scene::finish(scenes);
  bench_.loop().run_ready();

  std::ranges::stable_partition(entries, [](const Entry& entry) {
    return entry.vector->about.schedule != model::Schedule::afterwards;
  });
  std::vector<model::Row> rows;
  rows.reserve(entries.size());
  for (const Entry& entry : entries) rows.push_back(entry.settled ? *entry.settled : judge(entry));
  for (const auto& [name, read] : parts) exposure_[std::string(name)] = read();
  return rows;
}

}  // namespace esc::run
