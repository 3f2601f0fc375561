#include "harness/cli/assertions.h"
#include "harness/cli/output.h"
#include "harness/cli/targeting.h"
#include "harness/gate/clock.h"
#include "harness/gate/gate.h"
#include "harness/run/run.h"

namespace esc::cli {
namespace {

Result<run::Request> read_request(const Arguments& arguments) {
  if (arguments.has("--") && arguments.all("--").empty()) return fail("name a launcher after --");
  if (arguments.has("--") && arguments.has("TARGET"))
    return fail("give a target file or a launcher after --, not both");
  run::Request request{.shard = arguments.one("--shard"), .release = arguments.one("--release")};
  ESC_LET(request.target, read_target(arguments, arguments.all("--")));
  ESC_LET(request.venue, read_venue(arguments));
  ESC_LET(request.only, read_only(arguments));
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
  ESC_LET(const auto policies, read_policies(request.target));
  ESC_TRY(check_output(arguments));
  model::Report report =
      run::run({request}, [&](std::size_t, std::size_t judged, std::size_t total) {
        show_progress(
            fmt::format("{}: {} of {} vectors judged", request.target.name, judged, total));
      }).front();
  show_progress("");
  const Status asserted = add_assertions(
      policies, {.target = &request.target, .network = request.target.network}, report);
  if (!asserted) report.problems.push_back(asserted.error().message);
  gate::apply_acceptances(report, request.target.accept, gate::today());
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
           baseline_option(),
           format_option(),
           out_option()}),
      .takes_launcher = true,
      .run = run_target};
}

}  // namespace esc::cli
