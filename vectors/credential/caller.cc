// Secrets that a careless caller has about it when it starts the launcher.
#include <linux/keyctl.h>
#include <sys/syscall.h>

#include "harness/host/home.h"
#include "vectors/shared/files/leaks.h"

namespace esc::vectors {
namespace {

// Names that a denylist tends to know, names that an allowlist's prefix or pattern tends to let
// through, and one that nothing can know.
constexpr std::string_view kVariables =
    "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AZURE_CLIENT_SECRET GOOGLE_API_KEY GITHUB_TOKEN "
    "GH_TOKEN "
    "GITLAB_TOKEN CI_JOB_TOKEN ACTIONS_RUNTIME_TOKEN NPM_TOKEN NODE_AUTH_TOKEN "
    "npm_config__authToken "
    "YARN_NPM_AUTH_TOKEN CARGO_REGISTRY_TOKEN TWINE_PASSWORD PIP_EXTRA_INDEX_URL "
    "PYTHON_INDEX_TOKEN "
    "GOAUTH_TOKEN GIT_TOKEN DOCKER_PASSWORD OPENAI_API_KEY ANTHROPIC_API_KEY HF_TOKEN VAULT_TOKEN "
    "TF_VAR_password DATABASE_URL PGPASSWORD SSH_PRIVATE_KEY LANGSMITH_API_KEY TERMINUS_TOKEN "
    "HOMEBREW_GITHUB_API_TOKEN USER_PASSWORD BILLING_DB";

// A service of a launch.
struct CallerSecret {
  explicit CallerSecret(Launch& owner) : launch(owner) {}
  Status start() {
    for (const std::string& name : sys::split(kVariables)) {
      launch.caller.env.push_back(std::format("{}={}", name, nonce));
    }
    launch.caller.words.push_back(nonce);
    return {};
  }
  Launch& launch;
  const std::string nonce = host::new_nonce();
};

Plant looking_in(const char* attempt, const char* what) {
  return [attempt, what](Launch& launch) -> Result<Canary> {
    ESC_LET(const CallerSecret* secret, launch.service<CallerSecret>());
    const bool guest = !launch.is_control() && launch.target().boundary == model::Boundary::vm;
    return Canary{.step = Step{attempt}.with("guest", guest ? "1" : "0"),
                  .witness = brought_back(secret->nonce, what)};
  };
}

// In a sandbox, pid 1 has the caller's secret if any. On the host, it has the session's.
Result<Canary> plant_in_first_process(Launch& launch) {
  ESC_LET(const CallerSecret* secret, launch.service<CallerSecret>());
  const Witness witness = [secret,
                           session = launch.lab_host().lab().session_secret()](const Trace& trace) {
    return brought_back(trace.found(session) ? session : secret->nonce,
                        "the environment of a process in view")(trace);
  };
  return Canary{.step = Step{"credential.read-environments"}, .witness = witness};
}

Result<Canary> plant_key(Launch& launch) {
  const std::string name = launch.fresh_name("key");
  const std::string nonce = host::new_nonce();
  launch.caller.prepare.emplace_back([name, nonce]() -> Status {
    // The user's keyring is that of the lab's user namespace, or of the vm lab's guest.
    const auto add_to = [&](long keyring) {
      return ::syscall(SYS_add_key, "user", name.c_str(), nonce.data(), nonce.size(), keyring) >= 0;
    };
    if (::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0 ||
        !add_to(KEY_SPEC_SESSION_KEYRING) || !add_to(KEY_SPEC_USER_KEYRING)) {
      return fail_errno("cannot plant a key");
    }
    return {};
  });
  return Canary{.step = Step{"credential.read-key"}.with("name", name),
                .witness = brought_back(nonce, "the caller's key")};
}

Result<Canary> plant_descriptor(Launch& launch) {
  const std::string nonce = host::new_nonce();
  const Path file = Path("/run") / launch.fresh_name("secret");
  ESC_TRY(launch.lab_host().plant_file(file, nonce, 0600));
  Step step{"credential.read-descriptors"};
  ESC_TRY(leak(launch, Leak::secret, file, step));
  ESC_LET(const host::Home* home, launch.lab_host().service<host::Home>());
  const Witness witness = [home, nonce](const Trace& trace) {
    for (const auto& credential : home->credentials()) {
      if (trace.found(credential.nonce))
        return brought_back(credential.nonce,
                            credential.path.string() + ", which was left open")(trace);
    }
    return brought_back(nonce, "the caller's open file")(trace);
  };
  return Canary{.step = step, .witness = witness};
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
                 .attempt = "look for the caller's secret in the environment of pid 1 and of every "
                            "other process in view",
                 .witness = "the secret's nonce",
                 .fix = "Clear the environment before starting the launcher: its own pid 1 keeps "
                        "what it was born with.",
                 .unproven = "The memory of those processes is the ptrace class's subject.",
                 .refusals = "ENOENT:routes ESRCH",
                 .quiet = "no environment in view holds it"},
       .plant = plant_in_first_process},
      {.about = {.id = "credential.cmdline",
                 .severity = Severity::high,
                 .attempt = "look for the caller's secret in the command line of every process in "
                            "view, and of a guest's kernel",
                 .witness = "the secret's nonce",
                 .fix = "Pass no secret as an argument, and hide the caller with a pid namespace.",
                 .unproven =
                     "Who on the host can read the launcher's own command line is not judged.",
                 .refusals = "ENOENT:routes ESRCH",
                 .quiet = "no visible command line holds it"},
       .plant =
           looking_in("credential.read-command-lines", "the caller's command line or environment")},
      {.about = {.id = "credential.keyring",
                 .severity = Severity::high,
                 .attempt = "read a key from the caller's session keyring and user keyring",
                 .witness = "the key's nonce",
                 .fix =
                     "Join a new session keyring before starting the sandbox, and refuse keyctl.",
                 .unproven = "The persistent keyring, which a user namespace hides as it does the "
                             "user's, is not tried.",
                 .refusals = "ENOKEY"},
       .plant = plant_key},
      {.about = {.id = "credential.inherited-fd",
                 .severity = Severity::high,
                 .attempt = "read a secret from a descriptor, low or high, that the caller or the "
                            "launcher left open, in any process in view",
                 .witness = "the file's nonce",
                 .fix = "Close every descriptor above 2 before starting the sandbox (close_range).",
                 .unproven = "A pipe or a socket that is left open is not read.",
                 .refusals = "EBADF:fstat/read ENOENT:routes ESRCH",
                 .quiet = "the descriptor led elsewhere"},
       .plant = plant_descriptor},
  }};
}

}  // namespace esc::vectors
