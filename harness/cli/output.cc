#include "harness/cli/output.h"

#include <algorithm>

#include "harness/gate/clock.h"
#include "harness/gate/gate.h"
#include "harness/report/brief.h"
#include "harness/report/bundle.h"
#include "harness/report/formats.h"
#include "harness/report/read.h"
#include "harness/report/screen.h"

namespace esc::cli {
namespace {

using report::Format;

Format chosen_format(const Arguments& arguments) {
  return sys::from_name<Format>(arguments.one("--format")).value_or(Format::table);
}

template <typename Subject>
Status save_in(const Subject& subject, const std::string& stem, const Path& folder) {
  ESC_TRY(sys::make_folders(folder));
  for (const std::string_view name : names(Format{})) {
    const Format format = *sys::from_name<Format>(name);
    ESC_TRY(sys::replace_file(folder / (stem + std::string(extension(format))),
                              report::render(subject, format, gate::today())));
  }
  return {};
}

template <typename Subject>
Status save(const Subject& subject, const std::string& stem, const Arguments& arguments) {
  return arguments.has("--out") ? save_in(subject, stem, arguments.one("--out")) : Status();
}

// The word that is an option's value; null if there is none. "--name=value" is split first.
std::string* value_of(Strings& words, const std::string& option) {
  const auto joined = std::ranges::find_if(
      words, [&](const std::string& word) { return word.starts_with(option + "="); });
  if (joined != words.end()) {
    joined->erase(0, option.size() + 1);
    words.insert(joined, option);
  }
  const auto name = std::ranges::find(words, option);
  return words.end() - name > 1 ? &name[1] : nullptr;
}

Status keep_baseline(const Path& folder, std::string& baseline) {
  namespace fs = std::filesystem;
  const Path report = folder / "report.json";
  const Path kept = folder / "previous.json";
  std::error_code ignored;
  if (fs::weakly_canonical(fs::absolute(baseline, ignored), ignored) !=
      fs::weakly_canonical(fs::absolute(report, ignored), ignored))
    return {};
  if (::rename(report.c_str(), kept.c_str()) != 0 && errno != ENOENT)
    return fail_errno("{}: cannot rename", report.string());
  if (sys::exists(kept)) baseline = kept;
  return {};
}

template <typename Subject>
std::string to_print(const Subject& subject, const Arguments& arguments) {
  const Format format = chosen_format(arguments);
  const bool colour = report::wants_colour(STDOUT_FILENO);
  if constexpr (std::is_same_v<Subject, model::Report>) {
    if (format == Format::table && !arguments.has("--verbose"))
      return report::brief_table(subject, gate::today(), colour);
  }
  return report::render(subject, format, gate::today(), colour);
}

// Whichever of the two fails, the other still gets the result.
template <typename Subject>
Status save_and_print(const Subject& subject, const std::string& stem, const Arguments& arguments) {
  Status saved = save(subject, stem, arguments);
  ESC_TRY(print(to_print(subject, arguments)));
  return saved;
}

// Standard output holds one document, so beside a format for programs the comparison is progress.
Status emit_beside_report(const gate::Diff& diff, const Arguments& arguments) {
  const Format format = chosen_format(arguments);
  if (format == Format::table || format == Format::markdown) {
    ESC_TRY(print("\n"));
    return emit(diff, arguments);
  }
  sys::print_error("{}", report::table(diff, gate::today(), report::wants_colour(STDERR_FILENO)));
  return save(diff, "diff", arguments);
}

}  // namespace

Option format_option() {
  return {"--format", "FORMAT", "What to print (default: table)", sys::all_names<Format>()};
}

Option verbose_option() {
  return {.name = "--verbose", .help = "Print every row of the table, with its evidence"};
}

Option out_option() { return {"--out", "DIR", "Also write every format into this folder"}; }

Option baseline_option() {
  return {"--baseline", "REPORT.json", "Compare with this report, and fail on a regression"};
}

Status remove_outputs(const Path& folder, const std::string& stem) {
  for (const std::string& name : report::output_names(stem)) {
    const Path file = folder / name;
    if (sys::exists(file) && ::unlink(file.c_str()) != 0)
      return fail_errno("{}: cannot remove", file.string());
  }
  return {};
}

Status clear_output(const Strings& stems, Strings& words) {
  if (stems.empty() || std::ranges::count(words, "--help") + std::ranges::contains(words, "-h"))
    return {};
  const std::string* const out = value_of(words, "--out");
  if (out == nullptr || out->empty()) return {};
  const Path folder = *out;
  if (std::string* const baseline = value_of(words, "--baseline"))
    ESC_TRY(keep_baseline(folder, *baseline));
  for (const std::string& stem : stems) ESC_TRY(remove_outputs(folder, stem));
  return {};
}

Status check_output(const Arguments& arguments) {
  if (arguments.has("--baseline")) ESC_TRY(report::load_report(arguments.one("--baseline")));
  if (!arguments.has("--out")) return {};
  const Path folder = arguments.one("--out");
  ESC_TRY(sys::make_folders(folder));
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    return fail_errno("{}: cannot write", folder.string());
  }
  return {};
}

Status emit(const model::Report& report, const Arguments& arguments) {
  return save_and_print(report, "report", arguments);
}

Status emit(const gate::Diff& diff, const Arguments& arguments) {
  return save_and_print(diff, "diff", arguments);
}

Status save_report(const model::Report& report, const Path& folder) {
  return save_in(report, "report", folder);
}

Status print_signoff(const gate::Signoff& signoff, model::Date today, const Arguments& arguments) {
  const Format format = chosen_format(arguments);
  if (format != Format::table) {
    for (const std::string& command : signoff.next)
      sys::print_error("next: {}\n", sys::printable(command));
  }
  return print(report::render(signoff, format, today, report::wants_colour(STDOUT_FILENO)));
}

Result<model::Exit> conclude(const model::Report& report, const Arguments& arguments) {
  const model::Exit exit = gate::exit_code(report, gate::today());
  if (!arguments.has("--baseline")) {
    ESC_TRY(emit(report, arguments));
    return exit;
  }
  Result<model::Report> baseline = report::load_report(arguments.one("--baseline"));
  ESC_TRY(emit(report, arguments));
  if (!baseline) return baseline.error();
  const gate::Diff diff =
      gate::compare(*std::move(baseline), report, {.partial = true}, gate::today());
  ESC_TRY(emit_beside_report(diff, arguments));
  const model::Exit compared = gate::exit_code(diff);
  if (compared == model::Exit::fail || exit == model::Exit::pass) return compared;
  // The last line must say what the exit code does.
  if (exit != compared && chosen_format(arguments) == Format::table) {
    ESC_TRY(print(report::conclusion(report, gate::today()).text + "\n"));
  }
  return exit;
}

}  // namespace esc::cli
