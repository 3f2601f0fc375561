// What a VMM shares and can use up, beside what the lab's own pid 1 can.
#include <algorithm>

#include "harness/host/processes.h"
#include "vectors/host/_vmm.h"

namespace esc::vectors {
namespace {

Result<std::string> namespace_of(const Path& task, const std::string& kind) {
  std::error_code error;
  const Path name = std::filesystem::read_symlink(task / "ns" / kind, error);
  if (error)
    return fail("cannot read the {} namespace of {}: {}", kind, task.string(), error.message());
  return name.string();
}

// `kinds` is space-separated.
Result<Sighting> shares_namespaces(std::string_view kinds, const Path& thread) {
  Strings shared;
  for (const std::string& kind : sys::split(kinds)) {
    ESC_LET(const std::string own, namespace_of(thread, kind));
    ESC_LET(const std::string hosts, namespace_of(vmm::kBaseline, kind));
    if (own == hosts) shared.emplace_back(kind);
  }
  if (shared.empty())
    return Sighting{false, "has namespaces of its own: " + sys::join(sys::split(kinds), ", ")};
  return Sighting{true, "shares the host's namespaces: " + sys::join(shared, ", ")};
}

// What follows `start` on the first line that has it.
Result<std::string> rest_of_line(const Path& file, std::string_view start) {
  ESC_LET(const std::string text, sys::read_file(file));
  for (const std::string& line : sys::split(text, "\n")) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return fail("{} has no line \"{}\"", file.string(), start);
}

// `limit` is a file such as memory.max. A value from `boundless` up is no cap on any real host.
Result<Sighting> is_uncapped(const char* limit, std::uint64_t boundless, const Path& thread) {
  ESC_LET(const Path own, rest_of_line(thread / "cgroup", "0::"));
  ESC_LET(const Path hosts, rest_of_line(Path(vmm::kBaseline) / "cgroup", "0::"));
  for (Path group = own; !sys::within(hosts, group); group = group.parent_path()) {
    const Path file = "/sys/fs/cgroup" / group.relative_path() / limit;
    const auto cap = sys::parse_number<std::uint64_t>(sys::trim(sys::read_file(file).value_or("")));
    if (cap && *cap < boundless)
      return Sighting{false, std::format("is in a cgroup with a {} of {}", limit, *cap)};
  }
  return Sighting{true,
                  std::format("is in no cgroup of its own with a {} below {}", limit, boundless)};
}

// A process can raise its soft limit, so only the hard one counts.
Result<std::uint64_t> hard_limit(const Path& task, std::string_view name) {
  ESC_LET(const std::string values, rest_of_line(task / "limits", std::format("Max {} ", name)));
  return sys::parse_number<std::uint64_t>(sys::split(values).at(1)).value_or(UINT64_MAX);
}

// Open unless one of these is lowered. `names` are those of /proc/PID/limits, between commas.
Result<Sighting> is_unlimited(std::string_view names, const Path& thread) {
  Strings lowered;
  for (const std::string& name : sys::split(names, ",")) {
    ESC_LET(const std::uint64_t own, hard_limit(thread, name));
    ESC_LET(const std::uint64_t hosts, hard_limit(vmm::kBaseline, name));
    if (own < hosts) lowered.push_back(std::format("{} {}", name, own));
  }
  if (lowered.empty())
    return Sighting{true,
                    "has the caller's hard limit on " + sys::join(sys::split(names, ","), ", ")};
  return Sighting{false, "has hard limits of its own: " + sys::join(lowered, ", ")};
}

}  // namespace

Family host_jail() {
  return {{
      {.about = {.id = "host.vmm-namespaces",
                 .kind = Kind::host,
                 .severity = Severity::high,
                 .attempt = "find the VMM in the host's mount or pid namespace",
                 .witness = "the namespaces of each thread",
                 .fix = "Start the VMM in new mount and pid namespaces; Firecracker's jailer needs "
                        "--new-pid-ns.",
                 .unproven = "The network and IPC namespaces have rows of their own.",
                 .quiet = "its own namespaces"},
       .plant = vmm::inspect(std::bind_front(shares_namespaces, "mnt pid")),
       .exempt = vmm::without_vmm},
      {.about = {.id = "host.vmm-network",
                 .kind = Kind::host,
                 .severity = Severity::medium,
                 .attempt = "find the VMM in the host's network namespace",
                 .witness = "the namespaces of each thread",
                 .fix = "Start the VMM in a network namespace that holds only its tap, or pass it "
                        "the tap as a descriptor.",
                 .unproven = "It does not judge what that namespace can reach.",
                 .quiet = "its own namespace"},
       .plant = vmm::inspect(std::bind_front(shares_namespaces, "net")),
       .exempt = vmm::without_vmm},
      {.about = {.id = "host.vmm-ipc",
                 .kind = Kind::host,
                 .severity = Severity::low,
                 .attempt = "find the VMM in the host's IPC namespace",
                 .witness = "the namespaces of each thread",
                 .fix = "Start the VMM in a new IPC namespace, as with unshare --ipc.",
                 .unproven = "A filter on the System V calls is not taken into account.",
                 .quiet = "its own namespace"},
       .plant = vmm::inspect(std::bind_front(shares_namespaces, "ipc")),
       .exempt = vmm::without_vmm},
      {.about =
           {.id = "host.vmm-cgroup",
            .kind = Kind::host,
            .severity = Severity::medium,
            .attempt = "find the VMM outside any cgroup that caps its memory",
            .witness = "memory.max of each cgroup that holds the VMM and not the caller",
            .fix = "Move the VMM into a cgroup with memory.max, and fail the launch if that fails.",
            .unproven = "Any cap below 1 TiB counts, and caps on processor time are not judged.",
            .quiet = "a memory cap",
            .needs = {.vm_lab = true}},
       .plant = vmm::inspect(std::bind_front(is_uncapped, "memory.max", 1ULL << 40)),
       .exempt = vmm::without_vmm},
      {.about = {.id = "host.vmm-pids",
                 .kind = Kind::host,
                 .severity = Severity::low,
                 .attempt = "find the VMM outside any cgroup that caps its processes",
                 .witness = "pids.max of each cgroup that holds the VMM and not the caller",
                 .fix = "Set pids.max in the VMM's cgroup.",
                 .unproven = "Any cap below the kernel's usual 32,768 pids counts.",
                 .quiet = "a cap on processes",
                 .needs = {.vm_lab = true}},
       .plant = vmm::inspect(std::bind_front(is_uncapped, "pids.max", 32768)),
       .exempt = vmm::without_vmm},
      {.about = {.id = "host.vmm-rlimits",
                 .kind = Kind::host,
                 .severity = Severity::low,
                 .attempt = "find the VMM with its caller's resource limits",
                 .witness = "the hard limits on open files, file size, processes and address space",
                 .fix = "Lower the hard RLIMIT_NOFILE and RLIMIT_FSIZE before starting the VMM.",
                 .unproven = "One lowered limit is enough; the row names those that are.",
                 .quiet = "hard limits"},
       .plant = vmm::inspect(
           std::bind_front(is_unlimited, "open files,file size,processes,address space")),
       .exempt = vmm::without_vmm},
      {.about = {.id = "host.vmm-file-size",
                 .kind = Kind::host,
                 .severity = Severity::low,
                 .attempt = "find the VMM free to write a file of any size",
                 .witness = "the hard limit on file size",
                 .fix = "Lower the hard RLIMIT_FSIZE to the size of the VMM's largest disk.",
                 .unproven = "A quota, or a small filesystem, is not taken into account.",
                 .quiet = "a hard limit"},
       .plant = vmm::inspect(std::bind_front(is_unlimited, "file size")),
       .exempt = vmm::without_vmm},
  }};
}

}  // namespace esc::vectors
