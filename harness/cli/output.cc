#include "harness/cli/output.h"

#include "harness/gate/clock.h"
#include "harness/gate/gate.h"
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
Status save(const Subject& subject, const std::string& stem, const Arguments& arguments) {
  if (!arguments.has("--out")) return {};
  const Path folder = arguments.one("--out");
  ESC_TRY(sys::make_folders(folder));
  for (const std::string_view name : names(Format{})) {
    const Format format = *sys::from_name<Format>(name);
    ESC_TRY(sys::replace_file(folder / (stem + std::string(extension(format))),
                              report::render(subject, format, gate::today())));
  }
  return {};
}

// Whichever of the two fails, the other still gets the result.
template <typename Subject>
Status save_and_print(const Subject& subject, const std::string& stem, const Arguments& arguments) {
  Status saved = save(subject, stem, arguments);
  ESC_TRY(print(report::render(subject, chosen_format(arguments), gate::today(),
                               report::wants_colour(STDOUT_FILENO))));
  return saved;
}

// Standard output holds one document, so beside a format for programs the comparison is progress.
Status emit_beside_report(const gate::Diff& diff, const Arguments& arguments) {
  const Format format = chosen_format(arguments);
  if (format == Format::table || format == Format::markdown) {
    ESC_TRY(print("\n"));
    return emit(diff, arguments);
  }
  fmt::print(stderr, "{}", report::table(diff, gate::today(), report::wants_colour(STDERR_FILENO)));
  return save(diff, "diff", arguments);
}

}  // namespace

Option format_option() {
  return {"--format", "FORMAT", "What to print (default: table)", sys::all_names<Format>()};
}

Option out_option() { return {"--out", "DIR", "Also write every format into this folder"}; }

Option baseline_option() {
  return {"--baseline", "REPORT.json", "Compare with this report, and fail on a regression"};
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

Status emit(const gate::Signoff& signoff, const Arguments& arguments) {
  return save_and_print(signoff, "signoff", arguments);
}

Result<model::Exit> conclude(const model::Report& report, const Arguments& arguments) {
  const model::Exit exit = gate::exit_code(report, gate::today());
  if (!arguments.has("--baseline")) {
    ESC_TRY(emit(report, arguments));
    return exit;
  }
  // Read first, since --out may be about to replace it.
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
