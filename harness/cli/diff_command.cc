#include "harness/cli/output.h"
#include "harness/gate/clock.h"
#include "harness/report/read.h"

namespace esc::cli {
namespace {

Result<model::Exit> diff(const Arguments& arguments) {
  ESC_LET(model::Report before, report::load_report(arguments.one("OLD")));
  ESC_LET(model::Report after, report::load_report(arguments.one("NEW")));
  const gate::Diff result =
      gate::compare(std::move(before), std::move(after),
                    {arguments.all("--expect-change"), arguments.has("--partial")}, gate::today());
  ESC_TRY(emit(result, arguments));
  return gate::exit_code(result);
}

}  // namespace

Command diff_command() {
  return {
      .name = "diff",
      .summary = "Show what changed between two reports, and fail on a regression",
      .options = {{.name = "OLD", .help = "The earlier report", .required = true},
                  {.name = "NEW", .help = "The later report", .required = true},
                  {.name = "--expect-change",
                   .value = "PIN",
                   .help = "Fail unless this pin moved",
                   .repeats = true},
                  {.name = "--partial", .help = "Pass over what --only or --shard left out of NEW"},
                  format_option(),
                  out_option()},
      .outputs = {"diff"},
      .run = diff};
}

}  // namespace esc::cli
