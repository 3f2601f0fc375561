#include <cstdlib>

#include "harness/cli/accepting.h"
#include "harness/cli/targeting.h"
#include "harness/gate/clock.h"
#include "harness/report/accept_edit.h"
#include "harness/report/json.h"
#include "harness/report/read.h"
#include "harness/report/screen.h"
#include "harness/report/templates.h"
#include "harness/report/wording.h"
#include "harness/sys/digest.h"
#include "harness/target/acceptances.h"
#include "harness/target/load.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days kDefaultTerm{90};

bool is_bundled(const Path& file) {
  std::error_code ignored;
  const Path folder = fs::canonical(bundled(""), ignored);
  return !folder.empty() && sys::within(fs::weakly_canonical(file, ignored), folder);
}

Status say(const std::string& line) { return print(sys::printable(line) + "\n"); }

Status list_templates() {
  report::Screen screen(report::wants_colour(STDOUT_FILENO));
  for (const auto& [name, file] : report::find_templates(bundled(""))) {
    screen.at(0, name, report::Ink::bold).at(20, report::template_summary(file));
  }
  return print(screen.finish());
}

Status write_template(const std::string& name, const Path& file) {
  ESC_LET(const std::vector<Path> written, report::copy_template(bundled(""), name, file));
  for (const Path& path : written) ESC_TRY(say("wrote " + path.string()));
  return {};
}

// The owner, reason and expiry that every new acceptance gets.
Result<model::Acceptance> read_terms(const Arguments& arguments) {
  const char* user = std::getenv("USER");
  const model::Acceptance terms{
      .owner = arguments.one("--owner",
                             user == nullptr || *user == '\0' ? model::kPlaceholderOwner : user),
      .reason = arguments.one("--reason", model::kPlaceholderReason),
      .expires = arguments.one("--expires", gate::format_date(gate::today() + kDefaultTerm))};
  if (sys::trim(terms.owner).empty()) return fail("--owner is empty");
  if (sys::trim(terms.reason).empty()) return fail("--reason is empty");
  if (!gate::holds(terms, gate::today())) {
    return fail(R"(--expires: "{}" is not "never" or a date (YYYY-MM-DD) from today on)",
                terms.expires);
  }
  return terms;
}

// The target file that the acceptances go into, made now unless it is the user's own.
Result<Path> prepare_target(const model::Report& first, const Arguments& arguments) {
  const Path file = arguments.one("--target", "target.json");
  if (arguments.has("TEMPLATE")) {
    ESC_TRY(write_template(arguments.one("TEMPLATE"), file));
    return file;
  }
  if (arguments.has("--target") && sys::exists(file)) return file;
  if (!first.launch.empty()) {
    ESC_TRY(report::create_file(file, report::target_json(first.target, first.launch)));
    ESC_TRY(say("wrote " + file.string()));
    return file;
  }
  if (arguments.has("--target")) return file;
  if (first.target_file.empty() || is_bundled(first.target_file)) {
    return fail("the report is of no target file of yours; name a TEMPLATE, or --target FILE");
  }
  if (!sys::exists(first.target_file)) {
    return fail("{}: the report's target file is not there; name it with --target",
                first.target_file);
  }
  return Path(first.target_file);
}

// Through a link, and with the mode that the file had.
Status rewrite(const Path& file, const std::string& text) {
  std::error_code error;
  const Path real = fs::canonical(file, error);
  if (error) return fail("{}: {}", file.string(), error.message());
  const fs::perms mode = fs::status(real, error).permissions();
  ESC_TRY(sys::replace_file(real, text));
  fs::permissions(real, mode, error);
  return error ? fail("{}: {}", file.string(), error.message()) : Status();
}

// Into the file of --accept, or else the target's own. A row whose acceptance has expired gets no
// new one: to renew that is its owner's decision.
Status accept_open_rows(const model::Target& target, model::Report first, model::Acceptance terms,
                        const Arguments& arguments) {
  const std::string file = arguments.one("--accept", target.file);
  if (!file.empty() && !sys::exists(file))
    ESC_TRY(report::create_file(file, report::acceptances_json(target.name)));
  ESC_LET(const auto known, read_acceptances(arguments, target.name, target.accept));
  gate::apply_acceptances(first, known, gate::today());
  std::vector<model::Acceptance> added;
  for (const model::Row& row : first.rows) {
    terms.id = row.id;
    if (row.verdict == model::Verdict::open && !row.accepted) added.push_back(terms);
  }
  ESC_LET(const std::string text, sys::read_file(file));
  const std::string edited = report::with_acceptances(text, added);
  if (arguments.has("--accept")) {
    ESC_TRY(target::parse_acceptances(edited, file, vectors::vocabulary()));
  } else {
    ESC_TRY(target::parse(edited, file, target.folder, vectors::vocabulary()));
  }
  if (!added.empty()) ESC_TRY(rewrite(file, edited));
  ESC_TRY(say(std::format("{}: accepted {} (owner {}, expires {})", file,
                          report::counted(added.size(), "open row"), terms.owner, terms.expires)));
  if (added.empty() || gate::objection(terms).empty()) return {};
  return say("a sign-off refuses these until each has an owner and a reason of your own");
}

Status accept_from(const Arguments& arguments) {
  ESC_LET(const model::Acceptance terms, read_terms(arguments));
  ESC_LET(model::Report first, report::load_report(arguments.one("--accept-from")));
  ESC_LET(const Path file, prepare_target(first, arguments));
  ESC_LET(const model::Target target, target::load(file, vectors::vocabulary()));
  if (target.name != first.target && !arguments.has("TEMPLATE") && !arguments.has("--target")) {
    return fail("{} is the target {}, but the report is of {}", file.string(), target.name,
                first.target);
  }
  ESC_TRY(accept_open_rows(target, first, terms, arguments));
  ESC_LET(const model::Target edited, target::load(file, vectors::vocabulary()));
  ESC_LET(const auto acceptances, read_acceptances(arguments, edited.name, edited.accept));

  // Acceptances change no verdict, so a report of the file before them is one of the file after.
  if (first.target_sha256 == sys::sha256(target.text) || first.launch == target.written_launch) {
    first.target_sha256 = sys::sha256(edited.text);
    first.target_file = file;
    first.launch.clear();
  }
  gate::apply_acceptances(first, acceptances, gate::today());
  const Path baseline = file.parent_path() / "baseline.json";
  if (sys::exists(baseline)) return say("kept " + baseline.string() + ", which was there already");
  ESC_TRY(report::create_file(baseline, report::json(first, gate::today())));
  ESC_TRY(say("wrote " + baseline.string() + ": " + report::conclusion(first, gate::today()).text));
  Strings next{"escapement", "run", file, "--baseline", baseline};
  if (arguments.has("--accept")) next.insert(next.end(), {"--accept", arguments.one("--accept")});
  return say("next: " + sys::shell_quote(next));
}

Status start(const Arguments& arguments) {
  for (const std::string_view option : {"--accept", "--owner", "--reason", "--expires"}) {
    if (arguments.has(option)) return fail("{} needs --accept-from", option);
  }
  const Path file = arguments.one("--target", "target.json");
  ESC_TRY(write_template(arguments.one("TEMPLATE", "bubblewrap"), file));
  return say("next: " + sys::shell_quote({"escapement", "run", file}));
}

Result<model::Exit> init(const Arguments& arguments) {
  if (arguments.has("--list")) {
    ESC_TRY(list_templates());
  } else {
    ESC_TRY(arguments.has("--accept-from") ? accept_from(arguments) : start(arguments));
  }
  return model::Exit::pass;
}

}  // namespace

Command init_command() {
  return {
      .name = "init",
      .summary = "Write a target file from a template, or accept the open rows of a first run",
      .options = {{.name = "TEMPLATE", .help = "What to start from (default: bubblewrap)"},
                  {.name = "--list", .help = "Print the templates"},
                  {"--target", "FILE", "The target file (default: the report's, or target.json)"},
                  {"--accept-from", "REPORT.json", "Accept its open rows, and write baseline.json"},
                  {"--accept", "FILE", "Put the acceptances in this file, not in the target file"},
                  {"--owner", "NAME", "Who owns those acceptances (default: $USER)"},
                  {"--reason", "TEXT", "Why they are accepted"},
                  {"--expires", "DATE", "Their last day, or never (default: in 90 days)"}},
      .run = init};
}

}  // namespace esc::cli
