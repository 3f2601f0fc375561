// The parts of an OCI configuration whose effect the file does not show.
#include "harness/policy/json_keys.h"
#include "harness/policy/json_place.h"
#include "harness/policy/oci.h"

namespace esc::policy {
namespace {

// Each key here is either judged, or can open no row.
void check_keys(const sys::Node& root, Assertion& into) {
  check_known_keys(
      root,
      {{"",
        "ociVersion process root hostname domainname mounts hooks annotations linux solaris "
        "windows vm zos freebsd"},
       {"root", "path readonly", Reach::files},
       {"mounts", "destination type source options uidMappings gidMappings", Reach::files},
       {"process",
        "terminal consoleSize user args commandLine env cwd capabilities rlimits noNewPrivileges "
        "apparmorProfile oomScoreAdj scheduler selinuxLabel ioPriority execCPUAffinity"},
       {"process/user", "uid gid umask additionalGids username"},
       {"process/capabilities", "bounding effective inheritable permitted ambient"},
       {"process/rlimits", "type hard soft", Reach::limits},
       {"linux",
        "uidMappings gidMappings sysctl resources cgroupsPath namespaces devices netDevices "
        "seccomp rootfsPropagation maskedPaths readonlyPaths mountLabel intelRdt memoryPolicy "
        "personality timeOffsets"},
       {"linux/namespaces", "type path"},
       {"linux/devices", "path type major minor fileMode uid gid", Reach::devices},
       {"linux/resources", "devices memory cpu pids blockIO hugepageLimits network rdma unified",
        Reach::limits},
       {"linux/resources/devices", "allow type major minor access", Reach::devices},
       {"linux/resources/pids", "limit", Reach::limits},
       {"linux/resources/memory",
        "limit reservation swap kernel kernelTCP swappiness disableOOMKiller useHierarchy "
        "checkBeforeUpdate",
        Reach::limits},
       {"linux/resources/blockIO",
        "weight leafWeight weightDevice throttleReadBpsDevice throttleWriteBpsDevice "
        "throttleReadIOPSDevice throttleWriteIOPSDevice",
        Reach::limits}},
      into);
}

// A hook runs with the runtime's rights, and those for GPUs and the like add mounts and devices.
void check_hooks(const sys::Node& hooks, Assertion& into) {
  for (const sys::Node& stage : hooks.members()) {
    if (stage.key() == "poststop" || stage.items().empty()) continue;
    const Ruling why = place_of(stage, into).leaves("a hook can change mounts, devices and limits");
    leave_undecided(Reach::files, why, into);
    leave_undecided(Reach::limits, why, into);
    return;
  }
}

// Annotations are free text, but for those under a runtime's own prefix.
struct Annotation {
  std::string_view prefix;
  Runtime runtime;
  std::vector<Reach> reaches;
};

const Annotation* find_annotation(std::string_view key) {
  static const Annotation kAnnotations[] = {
      {"org.systemd.property.", Runtime::runc, {Reach::limits, Reach::devices}},
      {"run.oci.keep_original_groups", Runtime::crun, {}},
      {"run.oci.hooks.", Runtime::crun, {}},
      {"run.oci.seccomp_fail_unknown_syscall", Runtime::crun, {}},
      {"run.oci.seccomp", Runtime::crun, {Reach::calls}},
      {"run.oci.systemd.", Runtime::crun, {Reach::limits, Reach::files}},
      {"run.oci.delegate-cgroup", Runtime::crun, {Reach::limits, Reach::files}},
      {"run.oci.", Runtime::crun, {Reach::everything}},
      {"module.wasm.", Runtime::crun, {Reach::everything}},
  };
  for (const Annotation& annotation : kAnnotations) {
    if (key.starts_with(annotation.prefix)) return &annotation;
  }
  return nullptr;
}

void check_annotations(const sys::Node& annotations, Assertion& into) {
  std::map<Reach, Ruling> doubts;
  for (const sys::Node& member : annotations.members()) {
    const Annotation* const known = find_annotation(member.key());
    if (known == nullptr) continue;
    // Both runtimes pass systemd's properties on.
    if (known->runtime == Runtime::crun && !may_run_on(Runtime::crun, into.runtime)) continue;
    for (const Reach reach : known->reaches) {
      doubts.try_emplace(reach, place_of(member, into)
                                    .leaves(std::format("{} acts on this annotation",
                                                        sys::name_of(known->runtime))));
    }
  }
  for (const auto& [reach, why] : doubts) leave_undecided(reach, why, into);
}

}  // namespace

void check_oci_extensions(const sys::Node& root, Assertion& into) {
  for (const char* const platform : {"solaris", "windows", "vm", "zos", "freebsd"}) {
    if (root[platform].members().empty()) continue;
    leave_undecided(
        Reach::everything,
        place_of(root[platform], into).leaves("this is for another runtime than runc or crun"),
        into);
  }
  check_annotations(root["annotations"], into);
  check_hooks(root["hooks"], into);
  check_keys(root, into);
}

}  // namespace esc::policy
