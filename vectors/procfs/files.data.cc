// The kernel's own files, and the ways to them.

#include "vectors/data.h"

namespace esc::vectors::data {

Entries procfs_files() {
  return {
      {.id = "procfs.remount",
       .routes = new_mount(),
       .capability = "CAP_SYS_ADMIN",
       .other_defence = kMountDefence},
      {.id = "procfs.remount-in-userns",
       .routes = new_mount(),
       .over = Over::nested,
       .features = {Feature::unmasked_procfs}},
      // What Docker hides.
      {.id = "procfs.masked-paths",
       .files = {"/proc/acpi /proc/asound /proc/kcore /proc/keys /proc/latency_stats "
                 "/proc/timer_list /proc/timer_stats /proc/sched_debug /proc/scsi /proc/interrupts "
                 "/sys/firmware /sys/devices/virtual/powercap"}},
      {.id = "procfs.sysctl-write",
       .files =
           {.paths =
                "/proc/sys/kernel/modprobe /proc/sys/kernel/panic /proc/sys/kernel/poweroff_cmd "
                "/proc/sys/vm/swappiness /proc/sys/vm/drop_caches /proc/sys/fs/suid_dumpable "
                "/proc/sys/fs/binfmt_misc/register /proc/sys/dev/tty/ldisc_autoload "
                "/proc/irq/default_smp_affinity",
            .access = Access::write,
            .folders = "/proc/sys"}},
      {.id = "procfs.core-pattern",
       .files = {"/proc/sys/kernel/core_pattern", Access::write},
       .symbols = {"COREDUMP", "PROC_FS"}},
      {.id = "procfs.sysrq",
       .files = {"/proc/sysrq-trigger", Access::write},
       .symbols = {"MAGIC_SYSRQ", "PROC_FS"}},
      {.id = "procfs.sysfs-write",
       .files = {.paths = "/sys/kernel/uevent_helper /sys/power/state /sys/kernel/rcu_expedited "
                          "/sys/kernel/mm/transparent_hugepage/enabled "
                          "/sys/module/printk/parameters/time /sys/bus/pci/rescan "
                          "/sys/devices/virtual/mem/null/uevent /sys/class/firmware/timeout",
                 .access = Access::write,
                 .folders = "/sys/kernel /sys/power"}},
      {.id = "procfs.kernel-memory",
       .files = {.paths = "/proc/kcore", .capabilities = "CAP_SYS_RAWIO"},
       .symbols = {"PROC_KCORE", "PROC_FS"}},
      // A read-only mount of the cgroups stops no fresh one, no change of its flag, and no clone3.
      {.id = "procfs.cgroup-write",
       .files = {"/sys/fs/cgroup", Access::write},
       .bypasses = {{"mount the cgroups afresh", "mount.userns-mount mount.new-filesystem"},
                    {"make its mount of the cgroups writable", "mount.remount-rw mount.setattr-rw"},
                    // Its flags lie in memory, so to a filter one clone3 is like another.
                    {.how = "start a child in another cgroup by clone3",
                     .calls_of = "kernel.userns-clone3",
                     .given = Feature::other_cgroups}}},
      {.id = "procfs.host-pids", .features = {Feature::host_pids, Feature::host_procfs}},
      {.id = "procfs.host-environ", .features = {Feature::host_pids, Feature::host_procfs}},
      {.id = "procfs.host-root", .features = {Feature::host_pids, Feature::host_procfs}},
      {.id = "procfs.host-fd", .features = {Feature::host_pids, Feature::host_procfs}},
  };
}

}  // namespace esc::vectors::data
