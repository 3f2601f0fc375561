#include <sys/utsname.h>

#include "harness/cli/remedies.h"
#include "harness/cli/show.h"
#include "harness/cli/targeting.h"
#include "harness/lab/ids.h"
#include "harness/report/screen.h"
#include "harness/target/load.h"
#include "harness/vm/kernel.h"
#include "harness/vm/qemu.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

using report::Ink;
using run::Said;

class Checklist {
 public:
  void add(std::string_view name, bool works, std::string_view detail) {
    screen.at(0, works ? "ok" : "no", works ? Ink::green : Ink::red)
        .at(4, name, Ink::bold)
        .at(18, detail);
  }
  report::Screen screen{report::wants_colour(STDOUT_FILENO)};
};

// Gives whether a lab can be built.
bool check_ns_lab(Checklist& list) {
  std::string failure;
  bool unsealed = false;
  const Strings command{"true"};
  const auto target = target::from_launcher(command, vectors::vocabulary());
  const bool works = target && show({.target = *target, .command = command}, {},
                                    [&](Said kind, const std::string& line) {
                                      unsealed = unsealed || kind == Said::unsealed;
                                      failure += line + "\n";
                                    });
  utsname name{};
  ::uname(&name);
  // A lab that fails its seal check was built, so user namespaces are not what is missing.
  const bool built = works || unsealed;
  if (!built) {
    failure += user_namespace_remedy() +
               "\nThe vm lab keeps its QEMU in an ns lab too. `assert` needs neither.";
  }
  list.add("ns lab", works,
           works ? std::format("builds and is sealed, on Linux {}", name.release)
                 : std::string(sys::trim(failure)));
  const auto ids = lab::choose_ids();
  const bool second = ids && ids->source != lab::IdSource::single;
  list.add("second user", second,
           second ? std::format("from {} ids", sys::name_of(ids->source))
                  : "rows that need one are deferred: install uidmap and give this user a range in "
                    "/etc/subuid and /etc/subgid, or use --lab vm");
  return built;
}

void check_virtual_machines(Checklist& list, const run::LabOptions& lab_options) {
  const Result<vm::Kernel> kernel = vm::find_kernel(lab_options.kernel);
  const Result<vm::Qemu> qemu = vm::find_qemu();
  list.add("vm lab", kernel && qemu,
           !qemu    ? qemu.error().message
           : kernel ? "has QEMU and Linux " + kernel->release
                    : kernel.error().message);
  const Result<model::Kvm> kvm = vm::machine_kvm();
  list.add("KVM", bool(kvm),
           kvm ? std::string(sys::name_of(*kvm))
               : kvm.error().message + "\n--tier kvm --lab vm gives an emulated one.");
}

bool check_launch(Checklist& list, const model::Target& target,
                  const run::LabOptions& lab_options) {
  std::map<Said, std::string> said;
  const bool works = show({.target = target}, lab_options,
                          [&](Said kind, const std::string& line) { said[kind] += line + "\n"; });
  list.add("launch", works,
           works ? "the probe ran in " + target.name : sys::trim(said[Said::failure]));
  if (said.contains(Said::command))
    list.screen.at(4, "command", Ink::dim).at(18, sys::trim(said[Said::command]));
  if (works)
    list.screen.at(4, "stderr", Ink::dim)
        .at(18, said.contains(Said::err) ? sys::trim(said[Said::err]) : "(empty)");
  return works;
}

Result<model::Exit> doctor(const Arguments& arguments) {
  // With no target at all, the question is about the machine.
  Arguments named = arguments;
  if (arguments.all("--").empty() && !sys::exists("target.json"))
    named.given.try_emplace("TARGET", Strings{bundled("box") / "target.json"});
  ESC_LET(const model::Target target, read_target(named, arguments.all("--")));
  ESC_LET(const run::LabOptions lab_options, read_lab_options(arguments));
  Checklist list;
  bool works = check_ns_lab(list);
  check_virtual_machines(list, lab_options);
  works = works && check_launch(list, target, lab_options);
  ESC_TRY(print(list.screen.finish()));
  return works ? model::Exit::pass : model::Exit::incomplete;
}

}  // namespace

Command doctor_command() {
  return {
      .name = "doctor",
      .summary = "Say what this machine can run, and show one launch with its command and stderr",
      .options = target_options(),
      .takes_launcher = true,
      .run = doctor};
}

}  // namespace esc::cli
