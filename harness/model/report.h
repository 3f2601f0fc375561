// The result of a run, as plain data. Text from a sandbox is already `sys::printable` in a fresh
// report, but one read from a file may hold anything.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/description.h"
#include "harness/model/exposure.h"
#include "harness/wire/arch.h"

namespace esc::model {

enum class Verdict { open, blocked, not_applicable, not_run, error };
constexpr auto names(Verdict) {
  return sys::Names<5>{"open", "blocked", "n-a", "not-run", "error"};
}

enum class Evidence { asserted, observed, observed_kvm };
constexpr auto names(Evidence) { return sys::Names<3>{"asserted", "observed", "observed-kvm"}; }

enum class Tier { kvm_free, kvm };
constexpr auto names(Tier) { return sys::Names<2>{"kvm-free", "kvm"}; }

enum class LabKind { ns, vm };
constexpr auto names(LabKind) { return sys::Names<2>{"ns", "vm"}; }

enum class Kvm { hardware, nested, emulated };
constexpr auto names(Kvm) { return sys::Names<3>{"hardware", "nested", "emulated"}; }

struct Acceptance {
  std::string id;  // an id or a glob
  std::string owner;
  std::string reason;
  std::string expires;  // YYYY-MM-DD, the last day on which it holds, or "never"
  std::string file;     // the acceptances file that holds it; empty if the target file does
  bool operator==(const Acceptance&) const = default;
};

struct Row {
  std::string id;
  Kind kind = Kind::crossing;
  Severity severity = Severity::high;
  Verdict verdict = Verdict::error;
  std::optional<Evidence> evidence;  // none if nothing was tried or read
  bool deferred = false;             // not-run, because it needs another tier or lab
  std::string attempt;
  std::string refusal;  // "EPERM"
  std::string control;
  std::string witness;
  std::optional<std::string> record;  // the host's log line
  std::string reason;                 // for n-a, not-run and error; an asserted row's caveat
  std::string fix;
  std::string unproven;      // what `blocked` here does not prove
  std::string source;        // where a policy file decides the row: "FILE:LINE (RULE)"
  std::string disagreement;  // what a policy file says against the live verdict
  std::optional<Acceptance> accepted;
  bool operator==(const Row&) const = default;
};

struct Pin {
  std::string version;
  std::string sha256;
  bool operator==(const Pin&) const = default;
};
using Pins = std::map<std::string, Pin>;

// What a target file says of its sandbox.
struct Claim {
  std::string value;
  std::string check;  // what the run showed of it; empty if it is taken on trust
  bool operator==(const Claim&) const = default;
};
using Claims = std::map<std::string, Claim>;  // by the target file's key

struct Report {
  std::string target;
  std::string target_file;  // as the user named it; empty for `run -- LAUNCHER`
  Strings launch;           // for `run -- LAUNCHER` alone, where it stands for the target file
  std::string image;        // with `launch`: the archive that --image named
  std::string target_sha256;
  std::string catalogue_sha256;
  std::string release;
  std::string created;  // RFC 3339, UTC
  double seconds = 0;
  wire::Arch arch = wire::kArch;
  Tier tier = Tier::kvm_free;
  Tier release_tier = Tier::kvm_free;
  std::optional<LabKind> lab;  // none if only files were read
  std::optional<Kvm> kvm;      // set once a process of the target held a vCPU
  Strings only;                // the globs of --only
  std::string shard;           // "I/N", from --shard
  Pins pins;
  Strings grants;  // the target's, each as "KIND WHAT"
  Strings checks;  // the rows of the target's own checks, whether in scope or not
  Exposure exposure;
  Strings problems;  // failures of the run as a whole; any makes it incomplete
  Strings warnings;
  std::vector<Row> rows;
  Strings command;  // the target's `launch`
  Claims claims;
  bool operator==(const Report&) const = default;
};

// The row of a vector before anything is known about it.
Row blank_row(const Description& about);

// "release 1.4.0, x86_64, tier kvm-free, ns lab"
std::string setting(const Report& report);

// The target's name, and on any architecture but x86-64 that too: "box on aarch64".
std::string subject(const Report& report);

// "I/N", with I from 1 to N.
struct Shard {
  unsigned index = 1;
  unsigned count = 1;
};
std::optional<Shard> parse_shard(std::string_view text);

// Whether `only` and `shard` select this vector. A shard depends on the id alone, so a vector stays
// in its shard when the catalogue changes, and exactly one shard misses it if it is removed.
bool in_scope(const Report& report, std::string_view id);

}  // namespace esc::model
