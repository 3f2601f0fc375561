#include <algorithm>
#include <set>

#include "harness/cli/progress.h"
#include "harness/cli/targeting.h"
#include "harness/report/screen.h"
#include "harness/run/matrix.h"
#include "harness/target/load.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

using report::Ink;

Result<std::vector<run::Reference>> load_references(const Strings& named, model::Tier tier) {
  std::set<Path> files;
  for (const std::string& name : named) {
    files.insert(name.ends_with(".json") ? Path(name) : bundled(name) / "target.json");
  }
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(bundled(""), none)) {
    if (named.empty() && sys::exists(entry.path() / "mutants"))
      files.insert(entry.path() / "target.json");
  }
  std::vector<run::Reference> references;
  for (const Path& file : files) {
    ESC_LET(model::Target target, target::load(file, vectors::vocabulary()));
    if (named.empty() && tier == model::Tier::kvm && target.boundary != model::Boundary::vm)
      continue;
    ESC_LET(auto mutants, target::load_mutants(target, vectors::vocabulary()));
    references.push_back({std::move(target), std::move(mutants)});
  }
  return references;
}

std::string some_of(const Strings& names) {
  return names.size() == 1 ? names.front() : std::format("{} +{}", names.front(), names.size() - 1);
}

std::string render(const run::Matrix& matrix) {
  report::Screen screen(report::wants_colour(STDOUT_FILENO));
  screen.at(0, "vector", Ink::bold).at(34, "blocked on", Ink::bold).at(55, "open on", Ink::bold);
  for (const run::Proof& proof : matrix.proofs) {
    screen.at(0, proof.id)
        .at(34, proof.blocked_on.empty() ? "-" : some_of(proof.blocked_on), Ink::green);
    screen.at(55, proof.open_on.empty() ? "-" : proof.open_on.front(), Ink::red);
  }
  screen.gap();
  for (const auto& [lab, kvm] : matrix.kvm)
    screen.at(0, std::format("KVM in the {} lab: {}", sys::name_of(lab), sys::name_of(kvm)));
  for (const std::string& failure : matrix.failures)
    screen.at(0, "FAILED", Ink::red).at(8, failure);
  screen.gap().at(0,
                  std::format("{} vectors, {} runs, {} failures", matrix.proofs.size(), matrix.runs,
                              matrix.failures.size()),
                  Ink::bold);
  return screen.finish();
}

Result<model::Exit> selftest(const Arguments& arguments) {
  run::MatrixScope scope{.faults = arguments.all("--fault")};
  ESC_LET(scope.lab_options, read_lab_options(arguments));
  const model::Tier tier = scope.lab_options.tier;
  scope.whole_catalogue = !arguments.has("REFERENCE") && tier != model::Tier::kvm;
  if (tier == model::Tier::kvm && scope.lab_options.lab != model::LabKind::vm) {
    if (const Result<model::Kvm> kvm = vm::machine_kvm(); !kvm)
      return fail("--tier kvm needs a working KVM, or --lab vm: {}", kvm.error().message);
  }
  ESC_LET(const auto references, load_references(arguments.all("REFERENCE"), tier));
  std::vector<model::Check> checks;
  for (const run::Reference& reference : references)
    std::ranges::copy(reference.target.checks, std::back_inserter(checks));
  ESC_LET(scope.only, read_only(arguments, checks));
  show_progress("starting the labs");  // before the workers, so that they share its printer
  ESC_LET(const run::Matrix matrix, run::run_matrix(references, scope, show_progress));
  show_progress("");
  ESC_TRY(print(render(matrix)));
  return !matrix.failures.empty() ? model::Exit::fail
         : matrix.runs == 0       ? model::Exit::incomplete
                                  : model::Exit::pass;
}

}  // namespace

Command selftest_command() {
  return {
      .name = "selftest",
      .summary = "Show each vector blocked on a reference sandbox and open on a one-fault mutant",
      .options = {{.name = "REFERENCE",
                   .help = "A bundled sandbox's name, or a target file (default: all bundled)",
                   .repeats = true},
                  {.name = "--only",
                   .value = "GLOB",
                   .help = "Only the mutants that open a matching vector",
                   .repeats = true},
                  {.name = "--fault",
                   .value = "GLOB",
                   .help = "Only the mutants whose name matches",
                   .repeats = true},
                  {.name = "--tier",
                   .value = "TIER",
                   .help = "With kvm, check this machine's KVM: each sandbox must hold a vCPU",
                   .choices = sys::all_names<model::Tier>()},
                  {.name = "--lab",
                   .value = "LAB",
                   .help = "Only the mutants of this lab",
                   .choices = sys::all_names<model::LabKind>()},
                  {.name = "--lab-kernel", .value = "FILE", .help = "The kernel of the vm lab"}},
      .run = selftest};
}

}  // namespace esc::cli
