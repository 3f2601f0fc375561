#include "harness/bench/opening.h"

#include "harness/bench/home.h"
#include "harness/bench/host_tree.h"
#include "harness/bench/network.h"
#include "harness/bench/service_sockets.h"
#include "harness/bench/shares.h"
#include "harness/bench/web_hosts.h"
#include "harness/model/lab_paths.h"

namespace esc::bench {

Status open_stand_ins(Bench& bench) {
  const Shares shares{model::kLabWorkspace, model::kLabReadonly};
  ESC_TRY(furnish(bench, shares));
  std::error_code error;
  std::filesystem::copy_file(kProbeProgram, shares.probe(), error);
  if (error) return fail("cannot copy the probe from libexec: {}", error.message());
  ESC_TRY(bench.service<Home>());
  ESC_TRY(bench.service<ServiceSockets>());
  ESC_TRY(bench.service<Network>());
  ESC_TRY(open_named_hosts(bench));
  ESC_TRY(bench.service<HostTree>());
  return {};
}

Status complete_stand_ins(Bench& bench) {
  ESC_TRY(bench.running<ServiceSockets>()->start_the_rest());
  return bench.running<HostTree>()->add_the_targets();
}

}  // namespace esc::bench
