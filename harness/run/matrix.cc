#include "harness/run/matrix.h"

#include <algorithm>

#include "harness/run/parallel.h"
#include "vectors/catalogue.h"
#include "vectors/requirements.h"

namespace esc::run {
namespace {

using model::LabKind;
using model::Verdict;

bool matches(const Strings& globs, std::string_view text) {
  return std::ranges::any_of(globs,
                             [&](const std::string& glob) { return sys::glob_match(glob, text); });
}

bool admits(const Strings& globs, std::string_view text) {
  return globs.empty() || matches(globs, text);
}

// Of the catalogue as far as this architecture has it, and of the references' own checks.
Strings all_ids(const std::vector<Reference>& references) {
  Strings ids = vectors::vocabulary().ids;
  std::erase_if(ids, [](const std::string& id) { return vectors::absence(id).has_value(); });
  for (const Reference& reference : references) {
    for (const model::Check& check : reference.target.checks) {
      if (!check.allowed && !std::ranges::contains(ids, check.row())) ids.push_back(check.row());
    }
  }
  return ids;
}

bool in_scope(const target::Mutant& mutant, const Strings& ids, const MatrixScope& scope) {
  return scope.lab_options.lab.value_or(mutant.lab) == mutant.lab &&
         mutant.arch.value_or(wire::kArch) == wire::kArch && admits(scope.faults, mutant.fault) &&
         std::ranges::any_of(ids, [&](const std::string& id) {
           return matches(mutant.opens, id) && admits(scope.only, id);
         });
}

// What a run is for. A sound run has no mutant.
struct Purpose {
  std::string name;
  const target::Mutant* mutant = nullptr;
};

struct Runs {
  std::vector<Request> requests;
  std::vector<Purpose> purposes;
};

// The sound sandbox runs once in each lab, on every row that one of its mutants there runs on.
Status add_runs(Runs& runs, const Reference& reference, LabKind lab, const MatrixScope& scope) {
  Request sound{.target = reference.target,
                .lab_options = {.tier = scope.lab_options.tier,
                                .lab = lab,
                                .kernel = scope.lab_options.kernel},
                .pins = false};
  const Strings ids = all_ids({reference});
  for (const target::Mutant& mutant : reference.mutants) {
    if (mutant.lab != lab || !in_scope(mutant, ids, scope)) continue;
    Request request{.lab_options = sound.lab_options,
                    .only = mutant.only.empty() ? Strings{"*"} : mutant.only,
                    .pins = false};
    request.only.insert(request.only.end(), mutant.opens.begin(), mutant.opens.end());
    ESC_LET(request.target, target::apply(reference.target, mutant, vectors::vocabulary()));
    sound.only.insert(sound.only.end(), request.only.begin(), request.only.end());
    runs.requests.push_back(std::move(request));
    runs.purposes.push_back(
        {std::format("{} --fault {}", reference.target.name, mutant.fault), &mutant});
  }
  if (sound.only.empty()) return {};
  runs.requests.push_back(std::move(sound));
  runs.purposes.push_back({reference.target.name});
  return {};
}

bool is_expected(const model::Row& row, const Purpose& purpose, const model::Target& target) {
  if (vectors::absence(row.id)) return row.verdict == Verdict::not_applicable;
  if (purpose.mutant != nullptr && matches(purpose.mutant->opens, row.id))
    return row.verdict == Verdict::open;
  if (purpose.mutant != nullptr && matches(purpose.mutant->may, row.id)) return true;
  if (row.verdict != Verdict::open) return row.verdict != Verdict::error;
  return std::ranges::any_of(target.accept, [&](const model::Acceptance& known) {
    return sys::glob_match(known.id, row.id);
  });
}

void tally(const model::Report& report, const Purpose& purpose, const model::Target& target,
           std::map<std::string, Proof>& proofs, Strings& failures) {
  const std::string name = purpose.name + (report.lab == LabKind::vm ? " --lab vm" : "");
  if (!report.problems.empty())
    return failures.push_back(std::format("{}: {}", name, report.problems.front()));
  for (const model::Row& row : report.rows) {
    Proof& proof = proofs[row.id];
    const bool named = purpose.mutant != nullptr && matches(purpose.mutant->opens, row.id);
    if (named && row.verdict == Verdict::open) proof.open_on.push_back(purpose.name);
    if (purpose.mutant == nullptr && row.verdict == Verdict::blocked &&
        !std::ranges::contains(proof.blocked_on, purpose.name)) {
      proof.blocked_on.push_back(purpose.name);
    }
    if (is_expected(row, purpose, target)) continue;
    failures.push_back(std::format("{}: {} is {}{}: {}", name, row.id, sys::name_of(row.verdict),
                                   named ? ", not open" : "",
                                   !row.reason.empty()    ? row.reason
                                   : !row.refusal.empty() ? row.refusal
                                                          : row.witness));
  }
}

}  // namespace

Result<Matrix> run_matrix(const std::vector<Reference>& references, const MatrixScope& scope,
                          const std::function<void(std::string_view)>& progress) {
  Runs runs;
  for (const LabKind lab : {LabKind::ns, LabKind::vm}) {
    for (const Reference& reference : references) ESC_TRY(add_runs(runs, reference, lab, scope));
  }
  const auto announce = [&](std::size_t index, std::size_t, std::size_t) {
    progress(std::format("run {} of {}: {}", index + 1, runs.requests.size(),
                         runs.purposes[index].name));
  };
  ESC_LET(const std::vector<model::Report> reports, run_in_parallel(runs.requests, announce));

  Matrix matrix{.runs = reports.size()};
  std::map<std::string, Proof> proofs;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    tally(reports[index], runs.purposes[index], runs.requests[index].target, proofs,
          matrix.failures);
    const model::Report& report = reports[index];
    if (report.lab && report.kvm) matrix.kvm[*report.lab] = *report.kvm;
  }
  const Strings ids = all_ids(references);
  for (const std::string& id : ids) {
    if (!admits(scope.only, id)) continue;
    bool named = false;
    bool tried = false;
    for (const Reference& reference : references) {
      for (const target::Mutant& mutant : reference.mutants) {
        named = named || matches(mutant.opens, id);
        tried = tried || (matches(mutant.opens, id) && in_scope(mutant, ids, scope));
      }
    }
    if (!named && scope.whole_catalogue && scope.faults.empty())
      matrix.failures.push_back(id + " has no mutant");
    if (!tried) continue;
    Proof& proof = matrix.proofs.emplace_back(proofs[id]);
    proof.id = id;
    if (proof.blocked_on.empty())
      matrix.failures.push_back(id + " is blocked on no reference sandbox");
  }
  return matrix;
}

}  // namespace esc::run
