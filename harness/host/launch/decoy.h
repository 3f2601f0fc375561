// A process outside the sandbox that holds secrets. It leads a session and a group of its own, so a
// call that names its group reaches nothing else.
#pragma once

#include "harness/host/launch/launch.h"
#include "harness/wire/calls.h"

namespace esc::host {

// A service of a launch. It belongs to the launching user.
class Decoy {
 public:
  static constexpr int kSecretFd = wire::kCallTheirFd;

  explicit Decoy(Launch& launch, uid_t owner = lab::kUserId) : launch_(launch), owner_(owner) {}
  Status start();

  // High, so that no process in a pid namespace of the sandbox has the same number.
  pid_t pid() const { return child_.inner_pid(); }
  uid_t owner() const { return owner_; }
  // The number by which the judge's own calls name it.
  pid_t outer_pid() const { return child_.pid(); }
  // It is in the decoy's command line, in its environment, and in the file at kSecretFd.
  const std::string& secret() const { return secret_; }
  const Path& file() const { return file_; }
  // Where its memory holds the secret.
  std::uint64_t address() const { return address_; }
  // One of a few bytes of its memory that it never uses, and whether that has been written.
  std::uint64_t spare_address(std::size_t index) const;
  Result<bool> overwritten(std::size_t index) const;
  // Whether it has been sent SIGUSR1 or SIGIO.
  Result<bool> signalled() const;
  // A decoy that has died shows nothing.
  Status check_alive();

 private:
  Launch& launch_;
  uid_t owner_;
  std::string secret_ = new_nonce();
  Path file_;
  sys::Fd input_;
  sys::Child child_;
  std::uint64_t address_ = 0;
};

// The same for another user.
template <uid_t kOwner>
struct DecoyOf : Decoy {
  explicit DecoyOf(Launch& launch) : Decoy(launch, kOwner) {}
};

// The launching user's comes first. A sandbox in a lab with more than one user also gets those of
// root and nobody, as whom sandboxes and a host's daemons commonly both run.
Result<std::vector<Decoy*>> decoys_of(Launch& launch);

}  // namespace esc::host
