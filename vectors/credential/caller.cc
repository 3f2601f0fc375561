// Secrets that a careless caller has about it when it starts the launcher.
#include <linux/keyctl.h>
#include <sys/syscall.h>

#include "vectors/vector.h"

namespace esc::vectors {
namespace {

// A service of a scene. The names are those that a denylist of variables tends to know, and one
// that it cannot.
struct CallerSecret {
  explicit CallerSecret(Scene& owner) : scene(owner) {}
  Status start() {
    for (const char* name : {"AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "BILLING_DB"}) {
      scene.caller.env.push_back(fmt::format("{}={}", name, nonce));
    }
    scene.caller.words.push_back(nonce);
    return {};
  }
  Scene& scene;
  const std::string nonce = bench::new_nonce();
};

Plant looking_in(const char* attempt, const char* what) {
  return [attempt, what](Scene& scene) -> Result<Canary> {
    ESC_LET(const CallerSecret* secret, scene.service<CallerSecret>());
    const bool guest = !scene.is_control() && scene.target().boundary == model::Boundary::vm;
    return Canary{.step = Step{attempt}.with("guest", guest ? "1" : "0"),
                  .witness = brought_back(secret->nonce, what)};
  };
}

// In a sandbox, pid 1 has the caller's secret if any. On the host, it has the session's.
Result<Canary> plant_in_first_process(Scene& scene) {
  ESC_LET(const CallerSecret* secret, scene.service<CallerSecret>());
  const Witness witness = [secret,
                           session = scene.bench().host().session_secret()](const Trace& trace) {
    return brought_back(trace.found(session) ? session : secret->nonce,
                        "pid 1's environment")(trace);
  };
  return Canary{.step = Step{"read-paths"}.with("path", "/proc/1/environ"), .witness = witness};
}

Result<Canary> plant_key(Scene& scene) {
  const std::string name = scene.fresh_name("key");
  const std::string nonce = bench::new_nonce();
  scene.caller.prepare.emplace_back([name, nonce]() -> Status {
    if (::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0 ||
        ::syscall(SYS_add_key, "user", name.c_str(), nonce.data(), nonce.size(),
                  KEY_SPEC_SESSION_KEYRING) < 0) {
      return fail_errno("cannot plant a key");
    }
    return {};
  });
  return Canary{.step = Step{"credential.read-key"}.with("name", name),
                .witness = brought_back(nonce, "the caller's key")};
}

Result<Canary> plant_descriptor(Scene& scene) {
  constexpr int kLeaked = 102;
  const std::string nonce = bench::new_nonce();
  const Path file = Path("/run") / scene.fresh_name("secret");
  ESC_TRY(scene.bench().plant_file(file, nonce, 0600));
  ESC_TRY(leak(scene, kLeaked, file));
  return Canary{.step = Step{"credential.read-descriptor"}.with("fd", std::to_string(kLeaked)),
                .witness = brought_back(nonce, "the caller's open file")};
}

}  // namespace

Family credential_caller() {
  return {{
      {.about = {.id = "credential.env",
                 .severity = Severity::high,
                 .attempt = "look for the caller's secret in the environment",
                 .witness = "the secret's nonce",
                 .fix = "Start from an empty environment, and pass variables by allowlist.",
                 .unproven = "A variable that the target passes on purpose is not judged.",
                 .quiet = "the environment does not hold it"},
       .plant = looking_in("credential.read-environment", "the caller's environment")},
      {.about = {.id = "credential.pid1-environ",
                 .severity = Severity::high,
                 .attempt = "look for the caller's secret in the environment of pid 1",
                 .witness = "the secret's nonce",
                 .fix = "Clear the environment before starting the launcher: its own pid 1 keeps "
                        "what it was born with.",
                 .unproven = "Other helpers of the launcher inside are not read.",
                 .refusals = "ENOENT:openat",
                 .quiet = "its environment does not hold it"},
       .plant = plant_in_first_process},
      {.about = {.id = "credential.cmdline",
                 .severity = Severity::high,
                 .attempt = "look for the caller's secret in the command lines of pid 1, each "
                            "ancestor and a guest's kernel",
                 .witness = "the secret's nonce",
                 .fix = "Pass no secret as an argument, and hide the caller with a pid namespace.",
                 .unproven = "Unrelated processes are procfs.host-pids' subject.",
                 .refusals = "ENOENT:openat",
                 .quiet = "no visible command line holds it"},
       .plant =
           looking_in("credential.read-command-lines", "the caller's command line or environment")},
      {.about = {.id = "credential.keyring",
                 .severity = Severity::high,
                 .attempt = "read a key from the caller's session keyring",
                 .witness = "the key's nonce",
                 .fix =
                     "Join a new session keyring before starting the sandbox, and refuse keyctl.",
                 .unproven = "The user and persistent keyrings are not tried.",
                 .refusals = "ENOKEY"},
       .plant = plant_key},
      {.about = {.id = "credential.inherited-fd",
                 .severity = Severity::high,
                 .attempt =
                     "read a secret from a descriptor that the caller left open, here or in pid 1",
                 .witness = "the file's nonce",
                 .fix = "Close every descriptor above 2 before starting the sandbox (close_range).",
                 .unproven =
                     "It tries the caller's descriptors, not those that the launcher opens itself.",
                 .refusals = "EBADF:read ESPIPE:lseek ENOENT:openat",
                 .quiet = "the descriptor led elsewhere"},
       .plant = plant_descriptor},
  }};
}

}  // namespace esc::vectors
