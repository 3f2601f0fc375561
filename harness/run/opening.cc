#include "harness/run/opening.h"

#include "harness/host/guest/supplies.h"
#include "harness/host/guest/taps.h"
#include "harness/host/home.h"
#include "harness/host/host_tree.h"
#include "harness/host/network/network.h"
#include "harness/host/network/web_hosts.h"
#include "harness/host/service_sockets.h"
#include "harness/host/shares.h"
#include "harness/model/lab_paths.h"
#include "vectors/catalogue.h"
#include "vectors/vector.h"

namespace esc::run {
namespace {

using namespace host;

// What the target's own commands may rely on.
Status open_stand_ins(LabHost& lab_host) {
  const Shares shares{model::kLabWorkspace, model::kLabReadonly};
  ESC_TRY(populate(lab_host, shares));
  std::error_code error;
  std::filesystem::copy_file(kProbeProgram, shares.probe(), error);
  if (error) return fail("cannot copy the probe from libexec: {}", error.message());
  ESC_TRY(lab_host.service<Home>());
  ESC_TRY(lab_host.service<ServiceSockets>());
  ESC_TRY(lab_host.service<Network>());
  ESC_TRY(open_named_hosts(lab_host));
  if (lab_host.target().guest) {
    ESC_TRY(lab_host.service<GuestSupplies>());
    ESC_TRY(lab_host.service<GuestTaps>());
  }
  ESC_TRY(lab_host.service<HostTree>());
  return {};
}

// What must wait for the target's `setup`.
Status complete_stand_ins(LabHost& lab_host) {
  ESC_TRY(lab_host.running<ServiceSockets>()->start_the_rest());
  return lab_host.running<HostTree>()->add_the_targets();
}

}  // namespace

Status open_lab(LabHost& lab_host) {
  const model::Target& target = lab_host.target();
  ESC_TRY(sys::make_folders(target.folder));
  ESC_TRY(open_stand_ins(lab_host));
  // An emulated processor takes minutes to start a daemon and unpack an image, and a busy one to
  // load a long ruleset.
  const sys::Duration limit = lab_host.timeout() * 10;
  ESC_TRY(lab_host.run_declared("setup", target.setup, User::root, lab_host.values(), limit));
  ESC_TRY(complete_stand_ins(lab_host));
  for (const auto& action : vectors::Catalogue::built_in().whole().after_setup)
    ESC_TRY(action(lab_host));
  return {};
}

}  // namespace esc::run
