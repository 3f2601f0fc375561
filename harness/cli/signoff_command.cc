#include "harness/cli/output.h"
#include "harness/cli/signing.h"
#include "harness/cli/targeting.h"

namespace esc::cli {
namespace {

Result<model::Exit> signoff(const Arguments& arguments) {
  ESC_LET(const std::string release, read_release(arguments, "--release"));
  ESC_TRY(check_signing(arguments));
  return sign_off(arguments.all("REPORT"), release, arguments);
}

}  // namespace

Command signoff_command() {
  return {.name = "signoff",
          .summary = "Merge a release's reports into one table, and pass it only if it is complete",
          .options = signing_options({{.name = "REPORT",
                                       .help = "The reports of every target, lab and shard",
                                       .repeats = true,
                                       .required = true},
                                      {.name = "--release",
                                       .value = "NAME",
                                       .help = "The release to sign off",
                                       .required = true},
                                      out_option()}),
          .outputs = {"signoff"},
          .run = signoff};
}

}  // namespace esc::cli
