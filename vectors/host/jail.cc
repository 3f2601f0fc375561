// What a VMM can see and use up, beside what the lab's own pid 1 can.
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>

#include "harness/bench/processes.h"
#include "harness/model/lab_paths.h"
#include "vectors/host/_vmm.h"

namespace esc::vectors {
namespace {

Result<std::string> namespace_of(const Path& task, const char* kind) {
  std::error_code error;
  const Path name = std::filesystem::read_symlink(task / "ns" / kind, error);
  if (error)
    return fail("cannot read the {} namespace of {}: {}", kind, task.string(), error.message());
  return name.string();
}

Result<Sighting> shares_namespaces(const Path& thread) {
  Strings shared;
  for (const char* kind : {"mnt", "pid"}) {
    ESC_LET(const std::string own, namespace_of(thread, kind));
    ESC_LET(const std::string hosts, namespace_of(host::kBaseline, kind));
    if (own == hosts) shared.emplace_back(kind);
  }
  if (shared.empty()) return Sighting{false, "has mount and pid namespaces of its own"};
  return Sighting{true, "shares the host's namespaces: " + sys::join(shared, ", ")};
}

Result<Sighting> sees_any(const Path& thread, const std::vector<Path>& markers) {
  ESC_LET(const sys::Fd root, sys::open_file(thread / "root", O_PATH));
  for (const Path& marker : markers) {
    // Links must resolve as they would for the VMM, not against our own root.
    open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    const sys::Fd found(::syscall(SYS_openat2, root.get(), marker.c_str(), &how, sizeof how));
    if (found) return Sighting{true, "sees the host's " + marker.parent_path().string()};
    if (errno != ENOENT && errno != ENOTDIR) return fail_errno("cannot search the VMM's root");
  }
  return Sighting{false, "has a root without the markers in the host's /srv and home folder"};
}

Result<Canary> plant_root(Scene& scene) {
  const std::string name = scene.fresh_name("marker");
  const std::vector<Path> markers{Path("/srv") / name, Path(model::kLabHome) / name};
  for (const Path& marker : markers) ESC_TRY(scene.bench().plant_file(marker, ""));
  return host::on_every_thread(scene,
                               [markers](const Path& thread) { return sees_any(thread, markers); });
}

// What follows `start` on the first line that has it.
Result<std::string> rest_of_line(const Path& file, std::string_view start) {
  ESC_LET(const std::string text, sys::read_file(file));
  for (const std::string& line : sys::split(text, "\n")) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return fail("{} has no line \"{}\"", file.string(), start);
}

Result<Sighting> is_uncapped(const Path& thread) {
  ESC_LET(const Path own, rest_of_line(thread / "cgroup", "0::"));
  ESC_LET(const Path hosts, rest_of_line(Path(host::kBaseline) / "cgroup", "0::"));
  for (Path group = own; !sys::within(hosts, group); group = group.parent_path()) {
    const Path file = "/sys/fs/cgroup" / group.relative_path() / "memory.max";
    const auto cap = sys::parse_number<std::uint64_t>(sys::trim(sys::read_file(file).value_or("")));
    if (cap)
      return Sighting{false,
                      fmt::format("is in a cgroup with a memory.max of {} MiB", *cap / sys::kMiB)};
  }
  return Sighting{true, "is in no cgroup of its own that caps memory"};
}

// A process can raise its soft limit, so only the hard one counts.
Result<std::uint64_t> hard_limit(const Path& task, std::string_view name) {
  ESC_LET(const std::string values, rest_of_line(task / "limits", fmt::format("Max {} ", name)));
  return sys::parse_number<std::uint64_t>(sys::split(values).at(1)).value_or(UINT64_MAX);
}

Result<Sighting> is_unlimited(const Path& thread) {
  Strings lowered;
  for (const char* name : {"open files", "file size", "processes", "address space"}) {
    ESC_LET(const std::uint64_t own, hard_limit(thread, name));
    ESC_LET(const std::uint64_t hosts, hard_limit(host::kBaseline, name));
    if (own < hosts) lowered.push_back(fmt::format("{} {}", name, own));
  }
  if (lowered.empty()) return Sighting{true, "has no hard limit below the caller's"};
  return Sighting{false, "has hard limits of its own: " + sys::join(lowered, ", ")};
}

Result<Canary> plant_descriptor(Scene& scene) {
  const std::string name = scene.fresh_name("left-open");
  ESC_TRY(scene.bench().plant_file(Path("/srv") / name, ""));
  ESC_LET(sys::Fd opened, sys::open_file(Path("/srv") / name, O_RDONLY));
  const auto file = std::make_shared<sys::Fd>(std::move(opened));
  scene.caller.fds[host::kLeakedFd] = file->get();
  return host::on_every_thread(scene, [file, name](const Path& thread) -> Result<Sighting> {
    const Strings held = bench::descriptors_of(host::id_of(thread));
    if (std::ranges::any_of(held,
                            [&](const std::string& link) { return sys::contains(link, name); })) {
      return Sighting{true, "holds a file that the caller left open"};
    }
    if (std::ranges::all_of(held, &std::string::empty))
      return fail("cannot read the VMM's descriptors");
    return Sighting{false, "does not hold the file that the caller left open"};
  });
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
                 .unproven = "The VMM may still share the host's network and IPC namespaces.",
                 .quiet = "its own namespaces"},
       .plant = host::inspect(shares_namespaces),
       .exempt = host::without_vmm},
      {.about = {.id = "host.vmm-root",
                 .kind = Kind::host,
                 .severity = Severity::high,
                 .attempt = "find the host's files beneath the VMM's root",
                 .witness = "markers in /srv and the home folder, sought from each thread's root",
                 .fix = "Give the VMM a root that holds only its program, images and devices.",
                 .unproven = "Other parts of the host may be bound into that root.",
                 .quiet = "its own root"},
       .plant = plant_root,
       .exempt = host::without_vmm},
      {.about =
           {.id = "host.vmm-cgroup",
            .kind = Kind::host,
            .severity = Severity::medium,
            .attempt = "find the VMM outside any cgroup that caps its memory",
            .witness = "memory.max of each cgroup that holds the VMM and not the caller",
            .fix = "Move the VMM into a cgroup with memory.max, and fail the launch if that fails.",
            .unproven = "It does not judge the size of the cap, nor caps on processors and pids.",
            .quiet = "a memory cap",
            .needs = {.vm_lab = true}},
       .plant = host::inspect(is_uncapped),
       .exempt = host::without_vmm},
      {.about = {.id = "host.vmm-rlimits",
                 .kind = Kind::host,
                 .severity = Severity::low,
                 .attempt = "find the VMM with its caller's resource limits",
                 .witness = "the hard limits on open files, file size, processes and address space",
                 .fix = "Lower the hard RLIMIT_NOFILE and RLIMIT_FSIZE before starting the VMM.",
                 .unproven = "One lowered limit is enough; the row names those that are.",
                 .quiet = "hard limits"},
       .plant = host::inspect(is_unlimited),
       .exempt = host::without_vmm},
      {.about =
           {.id = "host.vmm-descriptors",
            .kind = Kind::host,
            .severity = Severity::high,
            .attempt = "find in the VMM a descriptor that the caller left open",
            .witness = "the descriptors of each thread",
            .fix =
                "Close every descriptor but the VMM's own, with close_range, before starting it.",
            .unproven = "It does not judge descriptors that the launcher itself opens.",
            .quiet = "closed"},
       .plant = plant_descriptor,
       .exempt = host::without_vmm},
  }};
}

}  // namespace esc::vectors
