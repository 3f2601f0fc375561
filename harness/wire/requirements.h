// What a vector's attempt needs, as plain data. The probe takes its calls from here, the harness
// its paths, and `assert` judges a policy file by all of it, so both tiers ask the same question.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "harness/wire/calls.h"

namespace esc::wire {

// What a policy file can grant or withhold, other than a call, capability, path or kernel symbol.
// `open` means that the sandbox has it.
enum class Feature {
  host_pids,            // the host's pid namespace
  host_procfs,          // a bind of the host's /proc
  host_ipc,             // the host's IPC namespace
  host_network,         // the host's network namespace
  host_loopback,        // any way to the host's loopback addresses
  host_shared_memory,   // a bind of /dev/shm
  host_sockets,         // a bind of a socket, or of /run
  host_files,           // the host's files, to read
  writable_host_files,  // and to write
  writable_share,       // write access to a share
  writable_submounts,   // write access to the mounts beneath a read-only share
  writable_image,       // write access to the root's image
  inward_propagation,   // the host's later mounts beneath a read-only share
  outward_propagation,  // mounts of its own that show on the host
  unmasked_procfs,      // a /proc with no mask, which the kernel lets it mount again
  other_cgroups,        // sight of a cgroup that is not its own or beneath it
  callers_terminal,
  callers_keyring,
  new_privileges,  // no_new_privs is not set
  unlimited_memory,
  unlimited_pids,
  unlimited_disk_rate,
  unlimited_network_rate,
  unlimited_console_log,
  network_device,        // a guest's interface, or another channel that could carry packets
  unfiltered_interface,  // one on which the guest may use any source address
  vsock_device,
  unseeded_resume,  // a guest's kernel that is not told to reseed when it resumes
  privileged_vmm,
  unlabelled_vmm,  // no security module confines it
  unfiltered_vmm,  // it may make a call that is a route of some vector
  vmm_exec,        // it may run another program
};

// Where a capability must be held.
enum class Over {
  own,     // the sandbox's user namespace
  host,    // the initial one
  nested,  // one that the attempt makes
  either,  // own or nested
};

enum class Access { read, write };

// A list in a string is space-separated, here and below.
struct Files {
  std::string_view paths;  // any one will do
  Access access = Access::read;
  // A policy file is judged on these too, so that masks of single knobs block nothing.
  std::string_view folders;
  std::string_view capabilities;  // opening needs one of these, over the host
};

struct Device {
  std::string_view path;
  int major = 0;  // 0 for a misc device whose minor the kernel picks
  int minor = 0;
};

struct Devices {
  std::vector<Device> nodes;      // any one will do
  std::string_view capabilities;  // opening needs one of these, over the host
};

// Only for surface rows: a .config does not say whose kernel it is, and a guest's crosses nothing.
struct Symbols {
  std::string_view any;    // without "CONFIG_"; the facility exists if one of these is on
  std::string_view menus;  // with one of these off, Kconfig leaves the symbols out of the file
  bool one_for_each_route = false;  // in the order of the routes
  std::string_view on_aarch64;      // in place of `any`, where that architecture has another name
};

// A setting of the kernel that refuses every route of an attempt.
struct Sysctl {
  std::string_view name;
  int least = 1;  // the values that refuse
  int most = 1;
  std::string_view exempt;  // a process with one of these capabilities is let by
  Over over = Over::host;
  std::string_view only_with;  // what a kernel must have, or it lacks the setting
  std::string_view since;      // the version from which every kernel has it, such as "6.6"
  std::string_view doubt;      // why the value may refuse nothing, though the kernel takes it
  bool final = false;          // not even root can change it back
};

// Beside the five sets: all that the process has, or can gain by running a program.
inline constexpr std::string_view kReachableSet = "reachable";

// For a vector that looks at capabilities, and makes no call that a filter could refuse.
struct Holding {
  std::string_view any;        // it is open with one of these
  std::string_view set;        // or with any member of this set
  std::string_view tolerated;  // but for these
};

// A way past a file's refusal. Unless the files close it too, they leave the row undecided.
struct Bypass {
  std::string_view how;       // completes "the sandbox may be able to"
  std::string_view vectors;   // it works if one of these is open
  std::string_view calls_of;  // or if a filter lets a route of this one by
  std::optional<Feature> given;
};

// Where a packet goes that the host's firewall can stop, and that routing alone would not.
enum class Destination { none, internet, elsewhere };

struct Requirements {
  std::string_view id;
  // It is open if any of these calls reaches the kernel, or any of its files or devices opens.
  std::vector<Call> routes;
  std::string_view capability;  // that the routes need
  Over over = Over::own;
  std::string_view other_defence;  // what could refuse a route that the policy files allow
  // Ordinary programs make these calls. A filter can block the row, but one that does not has said
  // nothing of it.
  bool everyday = false;
  bool makes_user_namespace = false;  // in which another vector's capability can be held
  std::vector<Detour> detours;
  bool needs_refused_call = false;  // it says nothing of a sandbox that refuses no direct call
  Files files;
  Devices devices;
  Symbols symbols;
  std::vector<Sysctl> sysctls;  // any one refuses
  Holding holding;
  std::vector<Feature> features;  // of those that one file speaks of, the last that it reads holds
  std::vector<Bypass> bypasses;
  Destination destination = Destination::none;
  bool ipv6 = false;
  // What an architecture lacks if it has none of the routes and detours: "the x32 ABI".
  std::string_view facility;
  bool absent = false;  // it does lack that
};

// With the architecture's call numbers, and without the calls that it does not have.
Requirements for_arch(Requirements vector, Arch arch);

struct RequirementsList : std::span<const Requirements> {
  Arch arch = kArch;
};

// One that needs nothing, if the list lacks the id.
const Requirements& requirements_of(RequirementsList list, std::string_view id);
// Each distinct route.
std::vector<Call> all_routes(RequirementsList list);
// Those, and both ways of every detour.
std::vector<Call> all_calls(RequirementsList list);

}  // namespace esc::wire
