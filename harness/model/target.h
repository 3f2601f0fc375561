// A sandbox under test, as its target file declares it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/report.h"
#include "harness/model/runtime.h"
#include "harness/sys/files.h"

namespace esc::model {

enum class Boundary { process, vm };
constexpr auto names(Boundary) { return sys::Names<2>{"process", "vm"}; }

enum class Network { none, public_only, host, allowlist };
constexpr auto names(Network) { return sys::Names<4>{"none", "public", "host", "allowlist"}; }

enum class User { ordinary, root };
constexpr auto names(User) { return sys::Names<2>{"user", "root"}; }

// What a launcher cannot start without. All but `kvm` and `tun` select the vm lab.
enum class Facility { kvm, tun, vsock, cgroup, real_root };
constexpr auto names(Facility) {
  return sys::Names<5>{"kvm", "tun", "vsock", "cgroup", "real-root"};
}

// How the probe gets in.
enum class Transport { workspace, standard_input, initramfs };
constexpr auto names(Transport) { return sys::Names<3>{"workspace", "stdin", "initramfs"}; }

struct Delivery {
  Transport probe = Transport::workspace;
  bool live = true;          // input and output pass while the sandbox runs
  std::string output_field;  // dotted path of the probe's output in a JSON line of the launcher's
};

// Where the sandbox sees the shares, if not at their own paths.
struct Inside {
  std::string workspace;
  std::string readonly;
  std::string base_image;
  std::string scratch = "/tmp";  // where a probe that came by standard input is stored and writes
};

struct Hook {
  Strings run;  // may be empty, where placeholders in `launch` do the work
  User user = User::ordinary;
};

struct Copy {
  Path from;
  std::string to;
};

struct Records {
  Strings logs;
  // By id or glob, the patterns (globs on a line) of which any one must appear.
  std::map<std::string, Strings> expect;
};

struct PinSource {
  Path file;
  std::string key;  // with `file`: the key in a lock file
  Strings command;
};

// What the launcher prints around a sandbox's output to mark it as untrusted.
struct Fence {
  std::string open;
  std::string close;
};

// What the sandbox is given on purpose, beside its shares. A path covers all that lies beneath it.
struct Grants {
  Strings read;  // paths of the host
  Strings write;
  Strings connect;       // Unix sockets of the host; "@NAME" is abstract
  Strings capabilities;  // "CAP_CHOWN"
};

enum class Verb { read, write, exec, connect, call, env };
constexpr auto names(Verb) {
  return sys::Names<6>{"read", "write", "exec", "connect", "call", "env"};
}

inline constexpr std::string_view kCheckClass = "check";

// A promise that only the target can state.
struct Check {
  std::string id;
  bool allowed = false;
  Verb verb = Verb::read;
  std::string subject;  // a path of the host, @NAME, HOST:PORT, or the name of a call or a variable
  Severity severity = Severity::high;

  std::string row() const { return std::string(kCheckClass) + "." + id; }
  // Whether it is about a Unix socket, and not about a host and port.
  bool names_socket() const {
    return verb == Verb::connect && subject.find_first_of("/{@~") == 0 &&
           !subject.starts_with("{allowed_host}");
  }
};

// How large the vm lab is. Zero stands for the default.
struct LabSize {
  std::uint64_t cpus = 0;
  std::uint64_t memory_mib = 0;
  std::uint64_t disk_mib = 0;

  bool operator==(const LabSize&) const = default;
};

struct Guest;  // in guest.h

// Paths of type Path are absolute. Strings may hold placeholders.
struct Target {
  std::string name;
  std::string file;  // as the user named it; empty for `run -- LAUNCHER`
  Path folder;       // where commands start
  std::string text;  // the JSON that this was read from, after any fault was applied

  Strings launch;
  Strings written_launch;  // as the user wrote it; `launch` is that, completed for its engine
  std::string engine;      // the client, such as "docker", if the harness starts its engine
  std::string image;       // the archive of the engine's image, as the user named it
  Strings notes;           // what the harness supplied for the engine, to tell the user
  Boundary boundary = Boundary::process;
  Network network = Network::none;
  Strings allowed_hosts;  // for an allowlist
  Tier release_tier = Tier::kvm_free;
  Strings setup;
  Strings teardown;
  Strings start;
  Strings stop;
  User user = User::ordinary;
  std::map<std::string, std::string> env;
  std::set<Facility> needs;
  LabSize lab;
  std::vector<Path> files;               // those listed, and those that commands name
  std::map<std::string, Path> programs;  // by name, those that only the caller's PATH finds
  std::vector<Copy> copies;
  Inside inside;
  Delivery delivery;
  std::shared_ptr<const Guest> guest;  // null unless the harness supplies the guest
  std::map<std::string, Hook, std::less<>> hooks;
  std::map<std::string, std::uint64_t, std::less<>> limits;
  std::map<std::string, std::string, std::less<>> endpoints;
  std::map<std::string, std::string, std::less<>> addresses;
  std::string state;
  std::string vmm;  // glob on the file name of the VMM's program
  std::string base_image;
  Strings masks;  // files of the workspace that the sandbox hides
  std::optional<Fence> fence;
  Grants grants;
  std::vector<Check> checks;
  Records records;
  std::vector<Path> policies;
  bool setup_ruleset = false;  // `policies` names "{ruleset}": the one that `setup` leaves
  // What loads `policies`. Without it, they are judged for every runtime that could.
  std::optional<Runtime> runtime;
  std::map<std::string, PinSource> pins;
  std::vector<Acceptance> accept;
};

// A name that a class of vectors adds to one section of the target file.
struct TargetKey {
  enum class Section { hooks, limits, endpoints, addresses };
  Section section = Section::hooks;
  std::string_view name;
  std::string_view meaning;
  // For a hook: the placeholders that it adds, space-separated and without braces.
  std::string_view placeholders;
};
constexpr auto names(TargetKey::Section) {
  return sys::Names<4>{"hooks", "limits", "endpoints", "addresses"};
}

// What a target file may refer to.
struct Vocabulary {
  Strings ids;
  std::vector<TargetKey> target_keys;
  Strings (*calls)() = nullptr;  // the names of the system calls
};

}  // namespace esc::model
