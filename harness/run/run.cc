#include "harness/run/run.h"

#include <algorithm>
#include <random>

#include "harness/gate/clock.h"
#include "harness/model/report_pins.h"
#include "harness/model/verdict.h"
#include "harness/pins/inputs.h"
#include "harness/pins/pins.h"
#include "harness/run/message.h"
#include "harness/run/rehearsal.h"
#include "harness/run/tasks.h"
#include "harness/sys/digest.h"
#include "harness/sys/loop.h"
#include "vectors/catalogue.h"
#include "vectors/vector.h"

namespace esc::run {
namespace {

using model::Facility;
using model::LabKind;
using model::Report;

const model::ExposurePart kNotLaunched{.unmeasured = "the sandbox was not launched"};

Strings spell(const model::Grants& grants) {
  Strings lines;
  for (const auto& [kind, list] : {std::pair("read", &grants.read),
                                   {"write", &grants.write},
                                   {"connect", &grants.connect},
                                   {"capability", &grants.capabilities}}) {
    for (const std::string& what : *list) lines.push_back(std::format("{} {}", kind, what));
  }
  return lines;
}

const model::Pin& harness_pin() {
  static const model::Pin kPin{ESCAPEMENT_VERSION,
                               sys::sha256_file(sys::program_folder() / "escapement").value_or("")};
  return kPin;
}

// A report while its lab is at work.
class Draft {
 public:
  explicit Draft(const Request& request) : request_(request), catalogue_(request.target) {
    const model::Target& target = request.target;
    report_ = {.target = target.name,
               .target_file = target.file,
               .target_sha256 = sys::sha256(target.text),
               .catalogue_sha256 = catalogue_.sha256(),
               .release = request.release,
               .created = gate::timestamp(),
               .tier = request.lab_options.tier,
               .release_tier = target.release_tier,
               .lab = lab_for(target, request.lab_options),
               .only = request.only,
               .shard = request.shard,
               .grants = spell(target.grants),
               .command = target.launch};
    if (request.inputs) stamps_ = pins::file_stamps(target);
    if (target.file.empty()) report_.launch = target.written_launch;
    report_.warnings = target.notes;
    for (const model::Check& check : target.checks) report_.checks.push_back(check.row());
    for (const std::string& id : catalogue_.vocabulary().ids) {
      if (model::in_scope(report_, id)) ids_.push_back(id);
    }
  }

  LabKind lab() const { return *report_.lab; }
  std::size_t judged() const { return rows_.size(); }
  std::size_t total() const { return ids_.size(); }

  // None where the run cannot be made here; the rows then say why.
  std::optional<lab::Job> job() {
    if (!can_run()) return std::nullopt;
    LabRequest lab_request{.target = request_.target,
                           .ids = ids_,
                           .pins = request_.pins,
                           .traced = bool(request_.on_step)};
    if (request_.shuffle) std::ranges::shuffle(lab_request.ids, std::mt19937(*request_.shuffle));
    auto job = job_for(std::move(lab_request), kRunVectorsTask, request_.lab_options);
    if (job) return *std::move(job);
    add_problem(job.error().message);
    return std::nullopt;
  }

  // In the ns lab it starts now, beside the run. In the vm lab it is a job for the same boot.
  std::optional<lab::Job> rehearse() {
    if (!request_.inputs) return std::nullopt;
    rehearsal_.emplace(request_.target, request_.lab_options);
    if (lab() == LabKind::ns) {
      rehearsal_->end(rehearsal_->start());
      return std::nullopt;
    }
    Result<lab::Job> job = rehearsal_->job();
    if (job) return *std::move(job);
    rehearsal_->end(job.error());
    return std::nullopt;
  }
  Rehearsal& rehearsal() { return *rehearsal_; }

  void absorb(std::string_view line) {
    Result<LabMessage> part = decode_message(line, catalogue_);
    if (!part) return add_problem(part.error().message);
    for (model::Row& row : part->rows) rows_.emplace(row.id, std::move(row));
    for (TracedStep& step : part->steps) {
      if (request_.on_step) request_.on_step(std::move(step));
    }
    report_.pins.merge(part->pins);
    report_.exposure.merge(part->exposure);
    for (const std::string& problem : part->problems) add_problem(problem);
    if (part->held_vcpu) report_.kvm = lab() == LabKind::vm ? vm::guest_kvm() : kvm_;
    if (request_.pins) harness_pin();  // while the lab is at work
  }

  void add_problem(const std::string& problem) { report_.problems.push_back(problem); }

  Report finish(sys::Duration elapsed) {
    if (report_.tier == model::Tier::kvm && !report_.kvm && report_.problems.empty()) {
      add_problem("--tier kvm: no process of the target held a KVM vCPU");
    }
    for (const std::string& id : ids_) {
      const std::string cause =
          report_.problems.empty() ? "the lab did not report it" : report_.problems.front();
      report_.rows.push_back(rows_.contains(id) ? rows_.at(id)
                                                : model::failed(*catalogue_.describe(id), cause));
    }
    for (const vectors::Survey& survey : catalogue_.whole().surveys)
      report_.exposure.try_emplace(std::string(survey.part), kNotLaunched);
    if (request_.pins) add_file_pins();
    if (request_.inputs) add_inputs();
    report_.seconds = std::chrono::duration<double>(elapsed).count();
    return std::move(report_);
  }

 private:
  bool leave_unrun(const std::string& reason, bool deferred) {
    for (const std::string& id : ids_)
      rows_[id] = model::not_run(*catalogue_.describe(id), reason, deferred);
    if (!deferred) add_problem(reason);
    return false;
  }

  bool can_run() {
    if (lab() == LabKind::vm) return true;
    if (lab_for(request_.target, {}) == LabKind::vm)
      return leave_unrun("the target needs --lab vm", true);
    if (report_.tier == model::Tier::kvm_free) {
      return !request_.target.needs.contains(Facility::kvm) ||
             leave_unrun("the target needs --tier kvm", true);
    }
    const Result<model::Kvm> kvm = vm::machine_kvm();
    if (!kvm)
      return leave_unrun(std::format("needs a working KVM, or --lab vm: {}", kvm.error().message),
                         false);
    kvm_ = *kvm;
    return true;
  }

  void add_file_pins() {
    report_.pins["harness"] = harness_pin();
    for (const auto& [name, source] : request_.target.pins) {
      if (source.file.empty()) continue;
      const Result<model::Pin> pin = pins::read_pin(source);
      if (pin) report_.pins[name] = *pin;
      if (!pin) add_problem(std::format("pin {}: {}", name, pin.error().message));
    }
  }

  void add_inputs() {
    report_.pins.merge(pins::file_pins(request_.target));
    if (rehearsal_) rehearsal_->conclude(report_);
    if (const auto file = pins::changed_file(request_.target, stamps_))
      add_problem(sys::printable(file->string()) + " changed during the run");
  }

  const Request& request_;
  std::optional<Rehearsal> rehearsal_;
  pins::Stamps stamps_;
  vectors::Catalogue catalogue_;
  Report report_;
  Strings ids_;
  std::map<std::string, model::Row> rows_;
  std::optional<model::Kvm> kvm_;
};

// Whose a job is.
struct Owner {
  std::size_t draft = 0;
  bool rehearsal = false;
};

}  // namespace

std::vector<Report> run(const std::vector<Request>& requests, const Progress& progress) {
  std::vector<Draft> drafts(requests.begin(), requests.end());
  std::vector<Report> reports(requests.size());
  sys::Time since = sys::Clock::now();
  const auto finish = [&](std::size_t index) {
    reports[index] = drafts[index].finish(sys::Clock::now() - since);
    since = sys::Clock::now();
  };
  for (const LabKind lab : {LabKind::ns, LabKind::vm}) {
    std::vector<lab::Job> jobs;
    std::vector<Owner> owners;
    for (std::size_t index = 0; index < drafts.size(); ++index) {
      if (drafts[index].lab() != lab) continue;
      std::optional<lab::Job> job = drafts[index].job();
      if (!job) {
        finish(index);
        continue;
      }
      jobs.push_back(*std::move(job));
      owners.push_back({index});
      if (std::optional<lab::Job> rehearsal = drafts[index].rehearse()) {
        jobs.push_back(*std::move(rehearsal));
        owners.push_back({index, true});
      }
    }
    if (jobs.empty()) continue;
    const std::size_t first = owners.front().draft;
    if (progress) progress(first, 0, drafts[first].total());
    const auto on_line = [&](std::size_t job, std::string_view line) {
      Draft& draft = drafts[owners[job].draft];
      if (owners[job].rehearsal) return draft.rehearsal().absorb(line);
      draft.absorb(line);
      if (progress) progress(owners[job].draft, draft.judged(), draft.total());
    };
    const auto on_end = [&](std::size_t job, const Status& status) {
      const auto [index, rehearsal] = owners[job];
      if (rehearsal) drafts[index].rehearsal().end(status);
      if (!rehearsal && !status) drafts[index].add_problem(status.error().message);
      if (job + 1 == owners.size() || !owners[job + 1].rehearsal) finish(index);
    };
    run_jobs(jobs, lab, requests[first].lab_options.kernel, on_line, on_end);
  }
  return reports;
}

Result<model::Pins> measure_pins(const model::Target& target, const model::Pins& recorded) {
  // No vector has this id, so the sandbox is not launched.
  Request request{.target = target, .lab_options = {.lab = LabKind::ns}, .only = {"none"}};
  request.target.needs.clear();
  Report report = run({request}).front();
  if (!report.problems.empty()) return Error{report.problems.front()};
  report.pins.merge(pins::file_pins(target));
  for (const auto& [name, pin] : recorded) {
    if (!model::is_input_pin(name) || report.pins.contains(name)) continue;
    if (const auto today = pins::measure_again(target, name, pin)) report.pins[name] = *today;
  }
  return report.pins;
}

}  // namespace esc::run
