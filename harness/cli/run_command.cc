#include "harness/cli/accepting.h"
#include "harness/cli/output.h"
#include "harness/cli/running.h"
#include "harness/cli/targeting.h"

namespace esc::cli {
namespace {

Result<run::Request> read_request(const Arguments& arguments) {
  run::Request request{.shard = arguments.one("--shard")};
  ESC_LET(request.release, read_release(arguments, "--release"));
  ESC_LET(request.target, read_target_or_launcher(arguments));
  ESC_LET(request.lab_options, read_lab_options(arguments));
  ESC_LET(request.only, read_only(arguments, request.target.checks));
  if (arguments.has("--shard") && !model::parse_shard(request.shard)) {
    return fail("--shard: expected I/N, with I from 1 to N, found \"{}\"", request.shard);
  }
  if (arguments.has("--shuffle")) {
    request.shuffle = sys::parse_number<unsigned>(arguments.one("--shuffle"));
    if (!request.shuffle) return fail("--shuffle: expected a whole number");
  }
  return request;
}

Result<model::Exit> run_target(const Arguments& arguments) {
  ESC_LET(const run::Request request, read_request(arguments));
  ESC_LET(const auto acceptances,
          read_acceptances(arguments, request.target.name, request.target.accept));
  ESC_TRY(check_output(arguments));
  ESC_LET(const model::Report report, run_and_judge(request, acceptances));
  return conclude(report, arguments);
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Try every vector against a sandbox, in a lab, and print the table",
      .options = target_options(
          {only_option(),
           {.name = "--shard", .value = "I/N", .help = "Only the Ith of N parts of the catalogue"},
           {.name = "--release", .value = "NAME", .help = "The release that the report is for"},
           {.name = "--shuffle", .value = "SEED", .help = "Make the attempts in a shuffled order"},
           accept_option(),
           baseline_option(),
           format_option(),
           verbose_option(),
           out_option()}),
      .takes_launcher = true,
      .outputs = {"report", "diff"},
      .run = run_target};
}

}  // namespace esc::cli
