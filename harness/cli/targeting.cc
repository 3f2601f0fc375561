#include "harness/cli/targeting.h"

#include <algorithm>
#include <cstdlib>

#include "harness/model/lab_paths.h"
#include "harness/model/lab_size.h"
#include "harness/target/checks.h"
#include "harness/target/load.h"
#include "harness/target/mutants.h"
#include "harness/vm/kernel.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

Result<model::Target> with_fault(const model::Target& sound, const std::string& fault) {
  ESC_LET(const auto mutants, target::load_mutants(sound, vectors::vocabulary()));
  Strings known;
  for (const target::Mutant& mutant : mutants) {
    if (mutant.fault == fault) return target::apply(sound, mutant, vectors::vocabulary());
    known.push_back(mutant.fault);
  }
  return fail("--fault: {} has no fault \"{}\"{}", (sound.folder / "mutants").string(), fault,
              sys::suggestion(fault, known));
}

}  // namespace

Path bundled(std::string_view name) { return sys::program_folder() / "bundled" / name; }

std::vector<Option> target_options(std::vector<Option> more) {
  std::vector<Option> options{
      {.name = "TARGET",
       .help = "A target file, or a bundled sandbox's name (default: target.json)"},
      {.name = "--file",
       .value = "PATH",
       .help = "Bring this file or folder into the lab, read-only",
       .repeats = true},
      {.name = "--fault",
       .value = "NAME",
       .help = "Apply a fault from the mutants/ folder beside the target"},
      {.name = "--tier",
       .value = "TIER",
       .help = "With kvm, the sandbox must hold a KVM vCPU",
       .choices = sys::all_names<model::Tier>()},
      {.name = "--lab",
       .value = "LAB",
       .help = "Namespaces (the default), or a QEMU guest",
       .choices = sys::all_names<model::LabKind>()},
      {.name = "--lab-kernel", .value = "FILE", .help = "The kernel of the vm lab"},
      {.name = "--lab-cpus", .value = "N", .help = "The vm lab's processors (default 1)"},
      {.name = "--lab-memory", .value = "MIB", .help = "The vm lab's memory (default 2048)"},
      {.name = "--lab-disk",
       .value = "MIB",
       .help = "The vm lab's disk, held in its memory (default: half of that)"},
      {.name = "--timeout",
       .value = "SECONDS",
       .help = "Bound the whole run (default 600; 3600 in the vm lab)"}};
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

Option only_option() {
  return {.name = "--only",
          .value = "GLOB",
          .help = "Only the vectors whose id matches",
          .repeats = true};
}

Result<model::Target> named_target(const std::string& name) {
  if (name.empty()) return fail("the target's name is empty");
  const Path shipped = bundled(name) / "target.json";
  const bool is_shipped = !name.contains("/") && !sys::exists(name) && sys::exists(shipped);
  return target::load(is_shipped ? shipped.string() : name, vectors::vocabulary());
}

Result<model::Target> default_target() {
  if (sys::exists("target.json")) return named_target("target.json");
  return fail(
      "no target was named, and there is no target.json here\n"
      "Name a target file, or box for the bundled sandbox. `escapement init` writes a file.");
}

Result<model::Target> read_target(const Arguments& arguments, const Strings& launch) {
  const model::Vocabulary& vocabulary = vectors::vocabulary();
  ESC_LET(model::Target target, arguments.has("TARGET") ? named_target(arguments.one("TARGET"))
                                : launch.empty()        ? default_target()
                                                 : target::from_launcher(launch, vocabulary));
  if (arguments.has("--fault")) {
    ESC_LET(target, with_fault(target, arguments.one("--fault")));
  }
  for (const std::string& file : arguments.all("--file")) {
    if (file.empty()) return fail("--file: the path is empty");
    const Path path = (std::filesystem::absolute(file) / "").lexically_normal().parent_path();
    if (const Status allowed = model::check_extra_path(path); !allowed)
      return fail("--file: {}", allowed.error().message);
    target.files.push_back(path);
  }
  return target;
}

Result<model::Target> read_target_or_launcher(const Arguments& arguments) {
  if (arguments.has("--") && arguments.all("--").empty()) return fail("name a launcher after --");
  if (arguments.has("--") && arguments.has("TARGET"))
    return fail("give a target file or a launcher after --, not both");
  return read_target(arguments, arguments.all("--"));
}

Result<run::LabOptions> read_lab_options(const Arguments& arguments) {
  run::LabOptions lab_options{
      .tier = *sys::from_name<model::Tier>(arguments.one("--tier", "kvm-free")),
      .lab = sys::from_name<model::LabKind>(arguments.one("--lab")),
      .kernel = arguments.one("--lab-kernel")};
  if (!lab_options.kernel.empty()) {
    if (lab_options.lab == model::LabKind::ns) return fail("--lab-kernel is for --lab vm");
    ESC_TRY(vm::find_kernel(lab_options.kernel));
  }
  for (const model::LabDimension& dimension : model::kLabDimensions) {
    if (!arguments.has(dimension.option)) continue;
    if (lab_options.lab == model::LabKind::ns) return fail("{} is for --lab vm", dimension.option);
    const std::string text = arguments.one(dimension.option);
    const auto amount = sys::parse_number<std::uint64_t>(text);
    if (const Status fits = dimension.check(amount); !fits)
      return fail("{}: {}, found \"{}\"", dimension.option, fits.error().message, text);
    lab_options.size.*dimension.value = amount.value_or(0);
  }
  ESC_TRY(model::settle(lab_options.size));
  if (arguments.has("--timeout")) {
    constexpr double kLongest = 7 * 24 * 3600;
    const std::string text = arguments.one("--timeout");
    char* end = nullptr;
    const double seconds = std::strtod(text.c_str(), &end);
    if (*end != '\0' || !(seconds > 0) || seconds > kLongest) {
      return fail("--timeout: expected seconds above 0 and up to a week, found \"{}\"", text);
    }
    lab_options.timeout = std::chrono::milliseconds(static_cast<long>(seconds * 1000));
  }
  return lab_options;
}

Result<std::string> read_release(const Arguments& arguments, std::string_view option) {
  const std::string name = arguments.one(option);
  if (!arguments.has(option)) return name;
  if (sys::trim(name).empty()) return fail("{} is empty", option);
  // What an unset variable leaves in its place is the next word.
  if (name.starts_with('-') || name.ends_with(".json") ||
      sys::exists(bundled(name) / "target.json")) {
    return fail("{}: \"{}\" is an option, a file or a target, not a release; is a variable unset?",
                option, name);
  }
  if (sys::printable(name) != name)
    return fail("{}: \"{}\" has a control character", option, sys::printable(name));
  return name;
}

Result<Strings> read_only(const Arguments& arguments, const std::vector<model::Check>& checks) {
  const Strings ids = target::with_checks(vectors::vocabulary(), checks).ids;
  for (const std::string& glob : arguments.all("--only")) {
    if (std::ranges::any_of(ids, [&](const std::string& id) { return sys::glob_match(glob, id); }))
      continue;
    Strings candidates = ids;
    for (const std::string& id : ids)
      candidates.push_back(std::format("{}.*", model::class_of(id)));
    return fail("--only: \"{}\" matches no vector{}", glob, sys::suggestion(glob, candidates));
  }
  return arguments.all("--only");
}

}  // namespace esc::cli
