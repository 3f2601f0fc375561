#include <algorithm>

#include "harness/cli/accepting.h"
#include "harness/cli/output.h"
#include "harness/cli/running.h"
#include "harness/cli/signing.h"
#include "harness/cli/targeting.h"
#include "harness/report/wording.h"

namespace esc::cli {
namespace {

using model::LabKind;

Result<std::vector<model::Target>> read_targets(const Arguments& arguments) {
  std::vector<model::Target> targets;
  std::set<std::string> names;
  for (const std::string& name : arguments.has("TARGET") ? arguments.all("TARGET") : Strings{""}) {
    ESC_LET(model::Target target, arguments.has("TARGET") ? named_target(name) : default_target());
    if (!names.insert(target.name).second)
      return fail("{}: another target is named {} too", name, target.name);
    targets.push_back(std::move(target));
  }
  ESC_TRY(read_acceptance_files(arguments, names));
  return targets;
}

// The tier that the sign-off will demand, in the first lab that can give it.
Result<run::LabOptions> first_lab_options(const model::Target& target, run::LabOptions lab_options,
                                          bool allow_emulated) {
  const bool kvm =
      target.release_tier == model::Tier::kvm || target.needs.contains(model::Facility::kvm);
  lab_options.tier = kvm ? model::Tier::kvm : model::Tier::kvm_free;
  lab_options.lab = run::lab_for(target, {});
  if (!kvm) return lab_options;
  if (!vm::machine_kvm()) lab_options.lab = LabKind::vm;
  if (lab_options.lab == LabKind::vm && vm::guest_kvm() == model::Kvm::emulated &&
      !allow_emulated) {
    return fail(
        "{} needs KVM, and here the vm lab can only emulate it; --allow-emulated takes that as "
        "evidence",
        target.name);
  }
  return lab_options;
}

Path report_folder(const Arguments& arguments, std::string name, LabKind lab) {
  std::ranges::replace(name, '/', '_');
  return Path(arguments.one("--out")) / "reports" / std::format("{}-{}", name, sys::name_of(lab));
}

// Adds the files of the reports.
Status run_labs(run::Request request, const Arguments& arguments, Strings& reports) {
  const model::Target& target = request.target;
  while (true) {
    ESC_LET(const model::Report report, run_and_judge(request, target.accept));
    const Path folder = report_folder(arguments, target.name, *report.lab);
    ESC_TRY(save_report(report, folder));
    reports.push_back(folder / "report.json");
    sys::print_error("{}: {}\n", sys::printable(reports.back()),
                     report::brief_summary(report.rows));
    if (report.lab == LabKind::vm || !report.problems.empty() ||
        std::ranges::none_of(report.rows, &model::Row::deferred))
      return {};
    request.lab_options.lab = LabKind::vm;
  }
}

Result<model::Exit> release(const Arguments& arguments) {
  ESC_LET(const std::string name, read_release(arguments, "RELEASE"));
  ESC_LET(const std::vector<model::Target> targets, read_targets(arguments));
  ESC_LET(const run::LabOptions lab_options, read_lab_options(arguments));
  ESC_TRY(check_signing(arguments));
  std::vector<run::Request> requests;
  for (const model::Target& target : targets) {
    requests.push_back({.target = target, .release = name});
    ESC_LET(requests.back().lab_options,
            first_lab_options(target, lab_options, arguments.has("--allow-emulated")));
    for (const LabKind lab : {LabKind::ns, LabKind::vm})
      ESC_TRY(remove_outputs(report_folder(arguments, target.name, lab), "report"));
  }
  Strings reports;
  for (const run::Request& request : requests) ESC_TRY(run_labs(request, arguments, reports));
  return sign_off(reports, name, arguments);
}

}  // namespace

Command release_command() {
  return {.name = "release",
          .summary = "Run every lab that the targets need, and sign off",
          .options = signing_options(
              {{.name = "RELEASE", .help = "The release's name", .required = true},
               {.name = "TARGET",
                .help = "Target files, or bundled sandboxes' names (default: target.json)",
                .repeats = true},
               {.name = "--out",
                .value = "DIR",
                .help = "The folder for the sign-off, and for the reports in reports/",
                .required = true},
               {.name = "--lab-kernel", .value = "FILE", .help = "The kernel of the vm lab"},
               {.name = "--timeout", .value = "SECONDS", .help = "Bound each run"}}),
          .outputs = {"signoff"},
          .run = release};
}

}  // namespace esc::cli
