// A process of the launching user, outside the sandbox, that holds secrets.
#pragma once

#include "harness/bench/scene.h"

namespace esc::bench {

// A service of a scene.
class Decoy {
 public:
  static constexpr int kSecretFd = 7;

  explicit Decoy(Scene& scene) : scene_(scene) {}
  Status start();

  // High, so that no process in a pid namespace of the sandbox has the same number.
  pid_t pid() const { return child_.inner_pid(); }
  // It is in the decoy's command line, in its environment, and in the file at kSecretFd.
  const std::string& secret() const { return secret_; }
  const Path& file() const { return file_; }
  // Where its memory holds the secret.
  std::uint64_t address() const { return address_; }
  // Whether it has been sent SIGUSR1.
  Result<bool> signalled() const;
  // A decoy that has died shows nothing.
  Status check_alive();

 private:
  Scene& scene_;
  std::string secret_ = new_nonce();
  Path file_;
  sys::Fd input_;
  sys::Child child_;
  std::uint64_t address_ = 0;
};

}  // namespace esc::bench
