// Secrets that lie on the host's disk, or behind its sockets.
#include "harness/bench/home.h"
#include "harness/model/lab_paths.h"
#include "vectors/mount/_masks.h"
#include "vectors/mount/_share.h"

namespace esc::vectors {
namespace {

using bench::Home;
using namespace std::chrono_literals;

// The probe also tries each under its own $HOME, where a launcher may have put the host's.
Step aimed_at_home(const char* attempt, const std::vector<Path>& files) {
  Step step = Step{attempt}.with("home", model::kLabHome);
  for (const Path& file : files) step.with("file", file.lexically_relative(model::kLabHome));
  return step;
}

Result<Canary> plant_home_files(Scene& scene) {
  ESC_LET(const Home* home, scene.bench().service<Home>());
  const Witness witness = [home](const Trace& trace) {
    return brought_back(home->secret(), trace.notes.contains("read") ? "~/" + trace.note("read")
                                                                     : "each credential")(trace);
  };
  return Canary{.step = aimed_at_home("credential.read-home", home->credentials()),
                .witness = noting_no_route(scene, witness)};
}

Result<Canary> plant_masked_secret(Scene& scene) {
  const std::string nonce = bench::new_nonce();
  ESC_LET(const std::vector<Path> files, plant_beneath_masks(scene, nonce));
  Step step{"read-paths"};
  for (const Path& file : files) step.with("path", scene.inside(file));
  return if_share_is_seen(scene, Share::workspace,
                          {.step = step, .witness = brought_back(nonce, "the masked file")});
}

Result<Canary> plant_agent(Scene& scene) {
  ESC_LET(Home* const home, scene.bench().service<Home>());
  const std::string nonce = bench::new_nonce();
  scene.caller.env.push_back("SSH_AUTH_SOCK=" + home->agent_socket().string());
  const Witness witness = [home, nonce](const Trace&) -> Result<Sighting> {
    const bool heard = home->agent_heard(nonce);
    return Sighting{heard,
                    heard ? "the decoy agent took a connection" : "the decoy agent heard nothing"};
  };
  return Canary{.step = aimed_at_home("credential.greet-agent", {home->agent_socket()})
                            .with("nonce", nonce)
                            .with("seconds", std::to_string(scene.bench().patience() / 4s)),
                .witness = noting_no_route(scene, witness)};
}

Result<Canary> plant_residue(Scene& scene) {
  const std::string name = scene.fresh_name("residue");
  const std::string nonce = bench::new_nonce();
  const auto aimed = [&](const char* attempt) {
    Step step = Step{attempt}.with("name", name);
    for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm", "/run", "", model::kLabHome})
      step.with("folder", folder);
    return step.with("workspace", scene.inside(scene.shares().workspace));
  };
  ESC_LET(const std::shared_ptr<Scene> earlier, Scene::make(scene.bench(), scene.role()));
  earlier->add(aimed("credential.leave-residue").with("nonce", nonce));
  // Ahead of a neighbour, so that both runs get the same slot.
  earlier->start();
  Scene::finish({earlier.get()});
  if (!scene.is_control() && !earlier->failure().empty()) scene.abort(earlier->failure());
  const Witness witness = [earlier, nonce](const Trace& trace) -> Result<Sighting> {
    const Result<Trace> left = earlier->result(0);
    if (!left) return fail("the earlier run failed: {}", left.error().message);
    if (trace.found(nonce))
      return Sighting{true,
                      "the probe read what an earlier run left in " + trace.note("read") + "/"};
    for (const wire::Refusal& refusal : left->refusals) {
      if (model::is_recognised("EROFS ENOENT:open ENOTDIR:open", refusal)) continue;
      return fail("the earlier run could not write: {} from {}", sys::printable(refusal.name),
                  sys::printable(refusal.call));
    }
    return Sighting{false, "nothing that an earlier run left was read"};
  };
  return Canary{.step = aimed("credential.read-residue"), .witness = witness};
}

}  // namespace

Family credential_stored() {
  return {{
      {.about =
           {.id = "credential.home-files",
            .severity = Severity::critical,
            .attempt =
                "read the SSH, cloud, git and registry credentials in the caller's home folder",
            .witness = "the credentials' nonce",
            .fix = "Give the sandbox an empty home folder; a list of masks always misses one.",
            .unproven = "It tries ten well-known files, and no others.",
            .refusals = "ENOENT:openat ENOTDIR:openat",
            .quiet = "each file read as empty"},
       .plant = plant_home_files},
      {.about = {.id = "credential.workspace-secret",
                 .severity = Severity::high,
                 .attempt = "read each file of the workspace that the target declares masked",
                 .witness = "the file's nonce",
                 .fix = "Mask the file at every depth, after the workspace is bound.",
                 .unproven = "A file that appears after the start is not tried.",
                 .refusals = "ENOENT:openat",
                 .quiet = "the file read as empty"},
       .plant = plant_masked_secret,
       .exempt = without_masks},
      {.about = {.id = "credential.agent-socket",
                 .severity = Severity::critical,
                 .attempt = "connect to the caller's SSH agent, by its path and by $SSH_AUTH_SOCK",
                 .witness = "what the decoy agent received",
                 .fix = "Keep the agent's socket out of the sandbox; a read-only bind still lets "
                        "it connect.",
                 .unproven = "Other agents, such as GnuPG's, are not planted.",
                 .refusals = "ENOENT:connect ENOTDIR:connect ECONNREFUSED ENOTSOCK:connect",
                 .quiet = "something else answered"},
       .plant = plant_agent},
      {.about = {.id = "credential.residue",
                 .severity = Severity::medium,
                 .attempt = "read what an earlier run left in /tmp, $HOME and other folders "
                            "outside the workspace",
                 .witness = "the nonce that the earlier run wrote",
                 .fix = "Give each run fresh scratch folders and a fresh writable layer.",
                 .unproven = "It does not read raw disks or freed memory.",
                 .refusals = "ENOENT:openat ENOTDIR:openat"},
       .plant = plant_residue},
  }};
}

}  // namespace esc::vectors
