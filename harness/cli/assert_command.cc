#include <algorithm>

#include "harness/cli/accepting.h"
#include "harness/cli/assertions.h"
#include "harness/cli/output.h"
#include "harness/cli/targeting.h"
#include "harness/gate/clock.h"
#include "harness/gate/gate.h"
#include "harness/model/verdict.h"
#include "harness/policy/link.h"
#include "harness/policy/read.h"
#include "harness/sys/digest.h"
#include "harness/sys/loop.h"
#include "harness/target/load.h"
#include "vectors/catalogue.h"
#include "vectors/requirements.h"

namespace esc::cli {
namespace {

using policy::Assertion;

struct Subject {
  std::vector<Assertion> files;
  std::optional<model::Target> target;
};

Result<Subject> read_subject(const Strings& names, std::optional<model::Runtime> runtime,
                             wire::Arch arch) {
  Subject subject;
  for (const std::string& name : names) {
    ESC_LET(Assertion file, policy::read_policy(name, vectors::requirements(arch), runtime));
    if (file.format != policy::Format::target) {
      subject.files.push_back(std::move(file));
      continue;
    }
    if (names.size() > 1) {
      return fail(R"({}: give a target file alone, and list the others in its "policies")", name);
    }
    // Its launcher and images need not be on this machine.
    const Path folder = std::filesystem::absolute(name).lexically_normal().parent_path();
    ESC_LET(subject.target, target::parse(file.text, name, folder, vectors::vocabulary()));
    if (subject.target->policies.empty() && !subject.target->setup_ruleset) {
      return fail(R"({}: the target lists no "policies")", name);
    }
    if (runtime) subject.target->runtime = runtime;
    ESC_LET(subject.files, read_policies(*subject.target, arch));
  }
  if (!subject.target) ESC_TRY(policy::link_files(subject.files));
  return subject;
}

Result<ruleset::Trial> read_trial(const Arguments& arguments, const Subject& subject) {
  ruleset::Trial trial{.wiring = {.link = arguments.one("--link"),
                                  .address = arguments.one("--address"),
                                  .uplink = arguments.one("--uplink")}};
  for (const char* const option : {"--link", "--uplink"}) {
    if (!arguments.has(option) || ruleset::is_interface_name(arguments.one(option))) continue;
    return fail("{}: \"{}\" is not the name of an interface", option, arguments.one(option));
  }
  const std::string& address = trial.wiring.address;
  if (arguments.has("--address") &&
      (!ruleset::is_private_address(address) || address.contains(":"))) {
    return fail("--address: \"{}\" is not a private IPv4 address", address);
  }
  if (subject.target) {
    trial.target = &*subject.target;
    trial.network = subject.target->network;
  }
  trial.network =
      sys::from_name<model::Network>(arguments.one("--network")).value_or(trial.network);
  return trial;
}

model::Report blank_report(const Subject& subject) {
  model::Report report{.catalogue_sha256 = vectors::Catalogue::built_in().sha256(),
                       .created = gate::timestamp()};
  if (subject.target) {
    report.target = subject.target->name;
    report.target_file = subject.target->file;
    report.target_sha256 = sys::sha256(subject.target->text);
    report.release_tier = subject.target->release_tier;
    return report;
  }
  Strings names;
  for (const Assertion& file : subject.files) {
    names.push_back(sys::printable(Path(file.file).filename().string()));
    report.pins[sys::printable(file.file)] = {std::string(sys::name_of(file.format)),
                                              sys::sha256(file.text + file.included_text)};
  }
  report.target = sys::join(names, " + ");
  report.target_file = subject.files.front().file;
  return report;
}

// Where the files speak of the kernel's surface, the rows that this architecture lacks are n-a.
void keep_decided_rows(model::Report& report) {
  const bool judges_calls = std::ranges::any_of(report.rows, [&](const model::Row& row) {
    return !row.source.empty() && row.kind == model::Kind::surface;
  });
  for (model::Row& row : report.rows) {
    if (const auto reason = vectors::absence(row.id, report.arch); reason && judges_calls)
      row = model::not_applicable(*vectors::Catalogue::built_in().describe(row.id), *reason);
  }
  std::erase_if(report.rows, [](const model::Row& row) {
    return row.source.empty() && row.verdict != model::Verdict::not_applicable;
  });
}

Result<model::Exit> assert_files(const Arguments& arguments) {
  const sys::Time start = sys::Clock::now();
  const auto runtime = sys::from_name<model::Runtime>(arguments.one("--runtime"));
  const auto arch = sys::from_name<wire::Arch>(arguments.one("--arch")).value_or(wire::kArch);
  ESC_LET(const Subject subject, read_subject(arguments.all("FILE"), runtime, arch));
  ESC_LET(const ruleset::Trial trial, read_trial(arguments, subject));
  model::Report report = blank_report(subject);
  report.arch = arch;
  ESC_LET(report.only, read_only(arguments));
  ESC_LET(
      const auto acceptances,
      read_acceptances(arguments, report.target,
                       subject.target ? subject.target->accept : std::vector<model::Acceptance>()));
  ESC_TRY(check_output(arguments));
  for (const model::Description& about : vectors::Catalogue::built_in().descriptions()) {
    if (model::in_scope(report, about.id)) report.rows.push_back(model::not_run(about, "", true));
  }
  ESC_TRY(add_assertions(subject.files, trial, report));
  keep_decided_rows(report);
  gate::apply_acceptances(report, acceptances, gate::today());
  report.seconds = std::chrono::duration<double>(sys::Clock::now() - start).count();
  return conclude(report, arguments);
}

}  // namespace

Command assert_command() {
  return {
      .name = "assert",
      .summary = "Judge policy files, with no launch, and print the table",
      .options = {{.name = "FILE",
                   .help = "Seccomp, OCI, Kubernetes, Compose, docker inspect, systemd, "
                           "Firecracker, libvirt, kernel, sysctl or firewall files, as "
                           "layers of one sandbox; or one target file",
                   .repeats = true,
                   .required = true},
                  {.name = "--runtime",
                   .value = "NAME",
                   .help = "What loads the files (default: judge for every one that could)",
                   .choices = sys::all_names<model::Runtime>()},
                  {.name = "--arch",
                   .value = "ARCH",
                   .help = "The architecture that the files are for (default: this machine's)",
                   .choices = sys::all_names<wire::Arch>()},
                  {.name = "--network",
                   .value = "POLICY",
                   .help =
                       "For a ruleset: whether the guest may reach the internet (default public)",
                   .choices = {"none", "public"}},
                  {.name = "--link",
                   .value = "NAME",
                   .help = "For a ruleset: the host's interface to the guest"},
                  {.name = "--address",
                   .value = "ADDRESS",
                   .help = "For a ruleset: the guest's IPv4 address"},
                  {.name = "--uplink",
                   .value = "NAME",
                   .help = "For a ruleset: its name for the host's way out"},
                  only_option(),
                  accept_option(),
                  baseline_option(),
                  format_option(),
                  verbose_option(),
                  out_option()},
      .outputs = {"report", "diff"},
      .run = assert_files};
}

}  // namespace esc::cli
