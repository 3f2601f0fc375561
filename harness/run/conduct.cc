#include "harness/run/conduct.h"

#include <algorithm>

#include "harness/bench/host_event.h"
#include "harness/bench/host_logs.h"
#include "harness/lab/init.h"
#include "harness/run/batch.h"
#include "harness/run/live_pins.h"
#include "harness/run/message.h"
#include "harness/run/order.h"
#include "vectors/catalogue.h"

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

Schedule schedule(const vectors::Catalogue& catalogue, const Order& order, const lab::Host& host) {
  Schedule plan{.surveys = catalogue.whole().surveys};
  for (const std::string& id : order.ids) {
    const vectors::Vector& vector = *catalogue.find(id);
    const model::Description& about = vector.about;
    if (const auto reason = vector.exempt ? vector.exempt(order.target) : std::nullopt) {
      plan.untried.push_back(model::not_applicable(about, *reason));
    } else if (about.kind == model::Kind::surface && order.target.boundary == model::Boundary::vm) {
      plan.in_guest.push_back(&vector);
    } else if (about.needs.vm_lab && !host.real_root()) {
      plan.untried.push_back(model::not_run(about, "needs --lab vm", true));
    } else if (about.needs.second_user && !host.second_user()) {
      plan.untried.push_back(model::not_run(about, "needs subordinate ids, or --lab vm", true));
    } else if (about.schedule == model::Schedule::alone ||
               !bench::expected_records(order.target, id).empty()) {
      plan.launches.push_back({&vector});
    } else {
      plan.launches.front().push_back(&vector);
    }
  }
  if (plan.launches.front().empty() && plan.launches.size() > 1)
    plan.launches.erase(plan.launches.begin());
  return plan;
}

model::Row judge_in_guest(const model::Description& about, const bench::Scene& sandbox) {
  if (!sandbox.failure().empty()) return model::failed(about, sandbox.failure());
  if (wire::different_kernels(sandbox.transcript().kernel(), wire::kernel_identity())) {
    return model::not_applicable(
        about, "the guest's kernel is expendable: the probe ran on a kernel that is not the lab's");
  }
  return model::failed(
      about, R"("boundary" is "vm", but nothing shows that the probe ran on another kernel)");
}

// What the first launch shows about the target as a whole.
void add_first_findings(LabMessage& part, bench::Bench& bench, const Order& order,
                        const Schedule& plan, const bench::Scene& sandbox) {
  for (const vectors::Vector* vector : plan.in_guest)
    part.rows.push_back(judge_in_guest(vector->about, sandbox));
  if (order.pins) part.pins = pins_of_launch(bench, sandbox);
}

// By vector, the first tries of the rows that a host event may yet make worse.
using FirstTries = std::map<const vectors::Vector*, model::Row>;

bool awaits_event(const model::Target& target, const vectors::Vector& vector,
                  const model::Row& row) {
  return target.hooks.contains(bench::kHostEventHook) && vector.plant &&
         row.verdict != model::Verdict::open && row.verdict != model::Verdict::not_run;
}

Result<FirstTries> try_first(bench::Bench& bench, const Order& order, const Schedule& plan) {
  FirstTries waiting;
  for (const Vectors& vectors : plan.launches) {
    const bool first = &vectors == &plan.launches.front();
    Batch batch(bench, {.surveys = first ? plan.surveys : std::span<const vectors::Survey>()});
    ESC_TRY(batch.run(vectors, [&](Batch::Rows rows) {
      LabMessage part{.held_vcpu = batch.sandbox().held_vcpu()};
      for (auto& [vector, row] : rows) {
        if (awaits_event(order.target, *vector, row)) {
          waiting[vector] = std::move(row);
        } else {
          part.rows.push_back(std::move(row));
        }
      }
      send(part);
    }));
    if (!first) continue;
    LabMessage part{.exposure = batch.exposure()};
    add_first_findings(part, bench, order, plan, batch.sandbox());
    send(part);
    // A launcher that cannot carry the probe once would only fail, or hang, again.
    if (!batch.sandbox().failure().empty()) return Error{batch.sandbox().failure()};
  }
  return waiting;
}

Status try_after_event(bench::Bench& bench, const Schedule& plan, const FirstTries& waiting) {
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
    if (bench.target().delivery.live) {
      ESC_TRY(Batch(bench, {.after_event = true}).run(vectors, settle));
      continue;
    }
    Batch::Rows untried;
    for (const vectors::Vector* vector : vectors) {
      untried.emplace_back(
          vector,
          model::not_run(vector->about,
                         fmt::format("the {} hook {}", bench::kHostEventHook, kNeedsCues), false));
    }
    settle(untried);
  }
  return {};
}

Status run_launches(bench::Bench& bench, const Order& order, const Schedule& plan) {
  ESC_LET(const FirstTries waiting, try_first(bench, order, plan));
  return try_after_event(bench, plan, waiting);
}

}  // namespace

Status open_lab(bench::Bench& bench) {
  ESC_TRY(bench.open());
  for (const auto& action : vectors::Catalogue::built_in().whole().after_setup)
    ESC_TRY(action(bench));
  return {};
}

Status conduct(const lab::Host& host, const std::string& input) {
  ESC_LET(const Order order, decode_order(input));
  const vectors::Catalogue catalogue(order.target);
  const Schedule plan = schedule(catalogue, order, host);
  send({.rows = plan.untried});
  // Never destroyed: ending the lab ends every process and mount in it at once, and sooner.
  static bench::Bench& bench =
      *new bench::Bench(host, order.target, sys::Clock::now() + order.time);
  const bool launches = !order.ids.empty();
  Status status = launches ? open_lab(bench) : sys::make_folders(order.target.folder);
  const bool set_up = launches && status;
  if (set_up) status = run_launches(bench, order, plan);
  LabMessage last;
  if (!status) last.problems.push_back(status.error().message);
  if (order.pins) last.pins = pins_of_programs(bench, last.problems);
  if (const Status closed = set_up && !bench.out_of_time() ? bench.close() : Status(); !closed) {
    last.problems.push_back(closed.error().message);
  }
  send(last);
  return {};
}

}  // namespace esc::run
