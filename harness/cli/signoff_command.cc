#include "harness/cli/output.h"
#include "harness/gate/clock.h"
#include "harness/report/interchange.h"
#include "harness/report/json.h"
#include "harness/report/read.h"
#include "harness/report/signature.h"
#include "harness/sys/digest.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

constexpr const char* kSignoffFile = "signoff.json";
constexpr const char* kStatementFile = "signoff.intoto.json";

using Files = std::map<std::string, std::string>;

Result<std::vector<gate::Submission>> read_reports(const Strings& files) {
  std::vector<gate::Submission> submissions;
  for (const std::string& file : files) {
    ESC_LET(std::string text, sys::read_file(file, report::kMaxFileSize));
    std::string digest = sys::sha256(text);
    ESC_LET(model::Report report, report::parse_report(std::move(text), file));
    submissions.push_back({file, std::move(digest), std::move(report)});
  }
  return submissions;
}

// What --out holds beside the formats: the statement, and the signatures if there is a key.
Result<Files> attest(const gate::Signoff& signoff, model::Date today, const Path& key) {
  const std::string text = report::json(signoff, today);
  Files files{{kStatementFile, report::in_toto(signoff, sys::sha256(text), today)}};
  if (key.empty()) return files;
  ESC_LET(files[kSignoffFile + std::string(".sig")], report::sign(text, key));
  ESC_LET(files[kStatementFile + std::string(".sig")], report::sign(files[kStatementFile], key));
  return files;
}

Status save(const Files& files, const Path& folder) {
  // An earlier sign-off's signatures must not lie beside this one.
  for (const std::string name : {kSignoffFile, kStatementFile}) {
    const Path signature = folder / (name + ".sig");
    if (::unlink(signature.c_str()) != 0 && errno != ENOENT) {
      return fail_errno("{}: cannot remove", signature.string());
    }
  }
  for (const auto& [name, text] : files) ESC_TRY(sys::replace_file(folder / name, text));
  return {};
}

Result<model::Exit> signoff(const Arguments& arguments) {
  if (sys::trim(arguments.one("--release")).empty()) return fail("--release is empty");
  if (arguments.has("--key") && arguments.one("--key").empty()) return fail("--key is empty");
  if (arguments.has("--key") && !arguments.has("--out")) {
    return fail("--key needs --out, the folder for the sign-off and its signature");
  }
  ESC_LET(const auto submissions, read_reports(arguments.all("REPORT")));
  ESC_TRY(check_output(arguments));
  const model::Date today = gate::today();
  const gate::Signoff result = gate::sign_off({.release = arguments.one("--release"),
                                               .created = gate::timestamp(),
                                               .catalogue_sha256 = vectors::catalogue_sha256(),
                                               .allow_emulated = arguments.has("--allow-emulated")},
                                              submissions, vectors::vocabulary().ids);
  const model::Exit exit = gate::exit_code(result, today);
  if (arguments.has("--out")) {
    // A refusal is written, so that it can be read, but never signed.
    ESC_LET(const Files files,
            attest(result, today, exit == model::Exit::pass ? arguments.one("--key") : ""));
    ESC_TRY(save(files, arguments.one("--out")));
  }
  ESC_TRY(emit(result, arguments));
  return exit;
}

}  // namespace

Command signoff_command() {
  return {.name = "signoff",
          .summary = "Merge a release's reports into one table, and pass it only if it is complete",
          .options = {{.name = "REPORT",
                       .help = "The reports of every target, lab and shard",
                       .repeats = true,
                       .required = true},
                      {.name = "--release",
                       .value = "NAME",
                       .help = "The release to sign off",
                       .required = true},
                      {.name = "--key", .value = "FILE", .help = "Sign with this SSH key"},
                      {.name = "--allow-emulated",
                       .help = "Count evidence from emulated KVM, and say so"},
                      format_option(),
                      out_option()},
          .run = signoff};
}

}  // namespace esc::cli
