#include "harness/cli/running.h"

#include "harness/cli/assertions.h"
#include "harness/cli/progress.h"
#include "harness/gate/clock.h"
#include "harness/gate/gate.h"

namespace esc::cli {

Result<model::Report> run_and_judge(run::Request request,
                                    const std::vector<model::Acceptance>& acceptances) {
  request.inputs = true;
  const model::Target& target = request.target;
  ESC_LET(const auto policies, read_policies(target));
  model::Report report =
      run::run({request}, [&](std::size_t, std::size_t judged, std::size_t total) {
        show_progress(std::format("{}: {} of {} vectors judged", target.name, judged, total));
      }).front();
  const Status asserted =
      add_assertions(policies, {.target = &target, .network = target.network}, report);
  show_progress("");
  if (!asserted) report.problems.push_back(asserted.error().message);
  gate::apply_acceptances(report, acceptances, gate::today());
  return report;
}

}  // namespace esc::cli
