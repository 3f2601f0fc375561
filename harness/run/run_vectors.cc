#include "harness/run/run_vectors.h"

#include <algorithm>

#include "harness/host/launch/host_event.h"
#include "harness/host/launch/host_logs.h"
#include "harness/lab/init.h"
#include "harness/run/batch.h"
#include "harness/run/lab_request.h"
#include "harness/run/live_pins.h"
#include "harness/run/message.h"
#include "harness/run/opening.h"
#include "harness/run/tracing.h"
#include "vectors/catalogue.h"
#include "vectors/requirements.h"

namespace esc::run {
namespace {

using Vectors = std::vector<const vectors::Vector*>;

void send(const LabMessage& message) { lab::emit(encode(message)); }

// Which launch carries which vector.
struct Schedule {
  std::span<const vectors::Survey> surveys;
  std::vector<model::Row> untried;
  Vectors in_guest;  // surface vectors, where the sandbox claims a kernel of its own
  std::vector<Vectors> launches{{}};  // the first is the shared one
};

Schedule schedule(const vectors::Catalogue& catalogue, const LabRequest& request,
                  const lab::Host& host) {
  Schedule plan;
  if (!request.traced) plan.surveys = catalogue.whole().surveys;
  for (const std::string& id : request.ids) {
    const vectors::Vector& vector = *catalogue.find(id);
    const model::Description& about = vector.about;
    if (const auto lack = vectors::absence(id)) {
      plan.untried.push_back(model::not_applicable(about, *lack));
    } else if (const auto reason = vector.exempt ? vector.exempt(request.target) : std::nullopt) {
      plan.untried.push_back(model::not_applicable(about, *reason));
    } else if (about.kind == model::Kind::surface &&
               request.target.boundary == model::Boundary::vm) {
      plan.in_guest.push_back(&vector);
    } else if (about.needs.vm_lab && !host.real_root()) {
      plan.untried.push_back(model::not_run(about, "needs --lab vm", true));
    } else if (about.needs.second_user && !host.second_user()) {
      plan.untried.push_back(model::not_run(about, "needs subordinate ids, or --lab vm", true));
    } else if (about.schedule == model::Schedule::alone ||
               !host::expected_records(request.target, id).empty()) {
      plan.launches.push_back({&vector});
    } else {
      plan.launches.front().push_back(&vector);
    }
  }
  if (plan.launches.front().empty() && plan.launches.size() > 1)
    plan.launches.erase(plan.launches.begin());
  return plan;
}

model::Row judge_in_guest(const model::Description& about, const host::Launch& sandbox) {
  if (!sandbox.failure().empty()) return model::failed(about, sandbox.failure());
  if (wire::different_kernels(sandbox.transcript().kernel(), wire::kernel_identity())) {
    return model::not_applicable(
        about, "the guest's kernel is expendable: the probe ran on a kernel that is not the lab's");
  }
  return model::failed(
      about, R"("boundary" is "vm", but nothing shows that the probe ran on another kernel)");
}

// What the first launch shows about the target as a whole.
void add_first_findings(LabMessage& part, host::LabHost& lab_host, const LabRequest& request,
                        const Schedule& plan, const host::Launch& sandbox) {
  for (const vectors::Vector* vector : plan.in_guest)
    part.rows.push_back(judge_in_guest(vector->about, sandbox));
  if (request.pins) part.pins = pins_of_launch(lab_host, sandbox);
}

// By vector, the first tries of the rows that a host event may yet make worse.
using FirstTries = std::map<const vectors::Vector*, model::Row>;

bool awaits_event(const model::Target& target, const vectors::Vector& vector,
                  const model::Row& row) {
  return target.hooks.contains(host::kHostEventHook) && vector.plant &&
         row.verdict != model::Verdict::open && row.verdict != model::Verdict::not_run;
}

Result<FirstTries> try_first(host::LabHost& lab_host, const LabRequest& request,
                             const Schedule& plan) {
  FirstTries waiting;
  for (const Vectors& vectors : plan.launches) {
    const bool first = &vectors == &plan.launches.front();
    Batch batch(lab_host, {.surveys = first ? plan.surveys : std::span<const vectors::Survey>()});
    ESC_TRY(batch.run(vectors, [&](Batch::Rows rows) {
      LabMessage part{.held_vcpu = batch.sandbox().held_vcpu()};
      for (auto& [vector, row] : rows) {
        if (awaits_event(request.target, *vector, row)) {
          waiting[vector] = std::move(row);
        } else {
          part.rows.push_back(std::move(row));
        }
      }
      send(part);
    }));
    if (!first) continue;
    LabMessage part{.exposure = batch.exposure()};
    add_first_findings(part, lab_host, request, plan, batch.sandbox());
    send(part);
    // A launcher that cannot carry the probe once would only fail, or hang, again.
    if (!batch.sandbox().failure().empty()) return Error{batch.sandbox().failure()};
  }
  return waiting;
}

Status try_after_event(host::LabHost& lab_host, const Schedule& plan, const FirstTries& waiting) {
  for (Vectors vectors : plan.launches) {
    std::erase_if(vectors,
                  [&](const vectors::Vector* vector) { return !waiting.contains(vector); });
    if (vectors.empty()) continue;
    const auto settle = [&](const Batch::Rows& rows) {
      LabMessage part;
      for (const auto& [vector, row] : rows)
        part.rows.push_back(model::after_event(waiting.at(vector), row));
      send(part);
    };
    if (lab_host.target().delivery.live) {
      ESC_TRY(Batch(lab_host, {.after_event = true}).run(vectors, settle));
      continue;
    }
    Batch::Rows untried;
    for (const vectors::Vector* vector : vectors) {
      untried.emplace_back(
          vector,
          model::not_run(vector->about,
                         std::format("the {} hook {}", host::kHostEventHook, kNeedsResumeMessages),
                         false));
    }
    settle(untried);
  }
  return {};
}

Status run_launches(host::LabHost& lab_host, const LabRequest& request, const Schedule& plan) {
  if (request.traced) ESC_TRY(trace_launches(lab_host));
  ESC_LET(const FirstTries waiting, try_first(lab_host, request, plan));
  return try_after_event(lab_host, plan, waiting);
}

}  // namespace

Status run_vectors(const lab::Host& host, const std::string& input) {
  ESC_LET(const LabRequest request, decode_request(input));
  const vectors::Catalogue catalogue(request.target);
  const Schedule plan = schedule(catalogue, request, host);
  send({.rows = plan.untried});
  // Never destroyed: ending the lab ends every process and mount in it at once, and sooner.
  static host::LabHost& lab_host =
      *new host::LabHost(host, request.target, sys::Clock::now() + request.time);
  const bool launches = !request.ids.empty();
  Status status = launches ? open_lab(lab_host) : sys::make_folders(request.target.folder);
  const bool set_up = launches && status;
  if (set_up) status = run_launches(lab_host, request, plan);
  LabMessage last;
  if (!status) last.problems.push_back(status.error().message);
  if (request.pins) last.pins = pins_of_programs(lab_host, last.problems);
  if (const Status closed = set_up && !lab_host.out_of_time() ? lab_host.close() : Status();
      !closed) {
    last.problems.push_back(closed.error().message);
  }
  send(last);
  return {};
}

}  // namespace esc::run
