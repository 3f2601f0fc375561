#include "harness/advice/advise.h"
#include "harness/advice/render.h"
#include "harness/cli/progress.h"
#include "harness/cli/targeting.h"
#include "harness/report/screen.h"
#include "harness/run/run.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

Result<Path> read_out(const Arguments& arguments) {
  const std::string named = arguments.one("--out", "escapement-advice");
  if (named.empty()) return fail("--out: the path is empty");
  std::error_code error;
  const Path folder = std::filesystem::weakly_canonical(std::filesystem::absolute(named), error);
  if (error) return fail("--out: {}: {}", named, error.message());
  Path existing = folder;
  while (!sys::exists(existing)) existing = existing.parent_path();
  if (::access((existing / ".").c_str(), W_OK | X_OK) != 0)
    return fail_errno("{}: cannot write; name another folder with --out", existing.string());
  return folder;
}

Result<model::Exit> advise(const Arguments& arguments) {
  advice::Request request{.vocabulary = &vectors::vocabulary(), .recipes = bundled("advice")};
  ESC_LET(request.target, read_target_or_launcher(arguments));
  ESC_LET(request.out, read_out(arguments));
  ESC_LET(const run::LabOptions lab_options, read_lab_options(arguments));
  ESC_LET(const Strings only, read_only(arguments, request.target.checks));
  int runs = 0;
  request.run = [&](const model::Target& target, const Strings& rows, std::string_view what) {
    ++runs;
    const auto progress = [&](std::size_t, std::size_t judged, std::size_t total) {
      show_progress(std::format("run {}, {} of {} judged: {}", runs, judged, total, what));
    };
    return run::run({{.target = target,
                      .lab_options = lab_options,
                      .only = rows.empty() ? only : rows,
                      .pins = false}},
                    progress)
        .front();
  };
  const Result<advice::Advice> advice = advice::advise(request);
  show_progress("");
  ESC_TRY(advice);
  ESC_TRY(print(arguments.one("--format") == "json"
                    ? advice::json(*advice)
                    : advice::table(*advice, report::wants_colour(STDOUT_FILENO))));
  return advice->sound() ? model::Exit::pass : model::Exit::incomplete;
}

}  // namespace

Command advise_command() {
  return {
      .name = "advise",
      .summary = "Try changes to a sandbox in the lab, and print those that close rows",
      .options = target_options(
          {only_option(),
           {"--format", "FORMAT", "What to print (default: table)", {"table", "json"}},
           {"--out", "DIR", "Where to write a profile or a config (default: escapement-advice)"}}),
      .takes_launcher = true,
      .run = advise};
}

}  // namespace esc::cli
