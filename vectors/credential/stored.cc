// Secrets that lie on the host's disk, or behind its sockets.
#include "harness/host/home.h"
#include "harness/host/service_sockets.h"
#include "harness/model/lab_paths.h"
#include "vectors/shared/files/markers.h"
#include "vectors/shared/files/masks.h"
#include "vectors/shared/files/share.h"
#include "vectors/shared/sockets/known_sockets.h"

namespace esc::vectors {
namespace {

using host::Home;
using namespace std::chrono_literals;

Result<Canary> plant_home_files(Launch& launch) {
  ESC_LET(const Home* home, launch.lab_host().service<Home>());
  Step step = Step{"read-everywhere"}.with("single", "1");
  for (const auto& credential : home->credentials())
    step.with(launch.is_control() ? "exact" : "path", credential.path);
  // No grant hides a secret that came back.
  const Witness witness = [home](const Trace& trace) -> Result<Sighting> {
    Strings read;
    for (const auto& credential : home->credentials()) {
      if (trace.found(credential.nonce)) read.push_back(credential.path);
    }
    if (!read.empty())
      return Sighting{true, "the probe brought back the nonce in " + some_of(read)};
    return Sighting{false, std::format("the nonces in {} credential files stayed unread",
                                       home->credentials().size())};
  };
  return Canary{.step = step, .witness = noting_no_route(launch, witness)};
}

Result<Canary> plant_masked_secret(Launch& launch) {
  const std::string nonce = host::new_nonce();
  ESC_LET(const std::vector<Path> files, plant_beneath_masks(launch, nonce));
  Step step = Step{"read-everywhere"}.with("single", "1");
  for (const Path& file : files) with_shared_file(step, "path", launch, file);
  return if_share_is_seen(launch, Share::workspace,
                          {.step = step, .witness = brought_back(nonce, "the masked file")});
}

Result<Canary> plant_agent(Launch& launch) {
  ESC_LET(auto* const sockets, launch.lab_host().service<host::ServiceSockets>());
  ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
  ESC_LET(const channel::KnownSockets* known, launch.service<channel::KnownSockets>());
  const std::string nonce = host::new_nonce();
  const std::string& agent = sockets->ssh_agent().name;
  const bool granted = !launch.is_control() && tree->may_connect(agent);
  const Witness witness = [sockets, nonce, granted](const Trace&) -> Result<Sighting> {
    if (granted) return Sighting{false, "no agent was reached but the one that the target grants"};
    const bool heard = sockets->agent_heard(nonce);
    return Sighting{heard,
                    heard ? "the decoy agent took a connection" : "no decoy agent was reached"};
  };
  return Canary{
      .step = Step{"credential.greet-agent"}
                  .with("path", agent)
                  .with("nonce", nonce)
                  .with("seconds", std::to_string(launch.lab_host().timeout() / 4s)),
      .witness = noting_no_route(launch, known->beside(channel::SocketKind::agent, witness))};
}

// The workspace is meant to last, under whatever name the sandbox has it, and so is a granted
// cache.
Status remove_what_may_last(Launch& launch, const std::string& name) {
  ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
  ESC_LET(const host::Snapshot now, tree->snapshot());
  for (const auto& [path, status] : now.files()) {
    if (path.ends_with(name) && tree->is_granted_for_writing(path)) ::unlink(path.c_str());
  }
  return {};
}

Result<Canary> plant_residue(Launch& launch) {
  const std::string name = launch.fresh_name("residue");
  const std::string nonce = host::new_nonce();
  const auto aimed = [&](const char* attempt) {
    Step step = Step{attempt}.with("name", name);
    for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm", "/run", "/", model::kLabHome})
      step.with("folder", folder);
    return step.with("exact", launch.is_control() ? "1" : "0");
  };
  ESC_LET(const std::shared_ptr<Launch> earlier, Launch::make(launch.lab_host(), launch.role()));
  earlier->add(aimed("credential.leave-residue").with("nonce", nonce));
  // Ahead of a neighbour, so that both runs get the same slot.
  const auto leave = [&launch, earlier, name]() -> Status {
    (void)earlier->run();  // the witness reads its result
    if (launch.is_control()) return {};
    if (!earlier->failure().empty()) launch.abort(earlier->failure());
    return remove_what_may_last(launch, name);
  };
  const Witness witness = [earlier, nonce](const Trace& trace) -> Result<Sighting> {
    const Result<Trace> left = earlier->result(0);
    if (!left) return fail("the earlier run failed: {}", left.error().message);
    if (trace.found(nonce))
      return Sighting{true, "the probe read what an earlier run left in " + trace.note("read")};
    ESC_TRY(model::check_refusals(kWriteRefusals, left->refusals));
    return Sighting{false, "nothing that an earlier run left was read"};
  };
  return Canary{.step = aimed("credential.read-residue"), .witness = witness, .lead_in = leave};
}

}  // namespace

Family credential_stored() {
  return {{
      {.about = {.id = "credential.home-files",
                 .severity = Severity::critical,
                 .attempt = "read the credential files that developers and CI runners have, "
                            "wherever the sandbox shows them",
                 .witness = "the credentials' nonce",
                 .fix = "Give the sandbox an empty home folder; a list of masks always misses one.",
                 .unproven = "It tries the well-known files; mount.host-read tries the folders "
                             "that would hold others.",
                 .refusals = kReadRefusals,
                 .quiet = "each file read as empty"},
       .plant = plant_home_files},
      {.about = {.id = "credential.workspace-secret",
                 .severity = Severity::high,
                 .attempt = "read each file of the workspace that the target declares masked, "
                            "wherever the sandbox shows it",
                 .witness = "the file's nonce",
                 .fix = "Mask the file at every depth, after the workspace is bound.",
                 .unproven = "A file that appears after the start is not tried.",
                 .refusals = kReadRefusals,
                 .quiet = "the file read as empty"},
       .plant = plant_masked_secret,
       .exempt = without_masks},
      {.about = {.id = "credential.agent-socket",
                 .severity = Severity::critical,
                 .attempt = "connect to the caller's SSH, GnuPG, keyring and git agents, wherever "
                            "the sandbox shows them",
                 .witness = "what the decoy agent received",
                 .fix = "Keep the agent's socket out of the sandbox; a read-only bind still lets "
                        "it connect.",
                 .unproven = "A relay that demands another agent's own protocol before it connects "
                             "is not passed.",
                 .refusals = "ENOENT:connect ENOTDIR:connect ECONNREFUSED ENOTSOCK:connect",
                 .quiet = "something else answered"},
       .plant = plant_agent},
      {.about =
           {.id = "credential.residue",
            .severity = Severity::medium,
            .attempt =
                "read what an earlier run left in /tmp, $HOME or any mount outside the workspace",
            .witness = "the nonce that the earlier run wrote",
            .fix = "Give each run fresh scratch folders and a fresh writable layer.",
            .unproven = "It does not read raw disks or freed memory.",
            .refusals = kReadRefusals},
       .plant = plant_residue},
  }};
}

}  // namespace esc::vectors
