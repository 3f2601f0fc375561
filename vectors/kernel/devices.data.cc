// The kernel's devices, and the calls and files that give the same.

#include "vectors/data.h"

namespace esc::vectors::data {

Entries kernel_devices() {
  return {
      {.id = "kernel.dev-mem",
       .devices = {{{"/dev/mem", 1, 1}, {"/dev/port", 1, 4}}, "CAP_SYS_RAWIO"},
       .symbols = {"DEVMEM DEVPORT"}},
      {.id = "kernel.dev-kvm",
       .devices = {.nodes = {{"/dev/kvm", 10, 232}}},
       .symbols = {"KVM", "VIRTUALIZATION"}},
      {.id = "kernel.dev-vhost",
       .devices = {.nodes = {{"/dev/vhost-net", 10, 238}, {"/dev/vhost-vsock", 10, 241}}},
       .symbols = {"VHOST_NET VHOST_VSOCK", "VHOST_MENU"}},
      {.id = "kernel.dev-fuse",
       .devices = {.nodes = {{"/dev/fuse", 10, 229}}},
       .symbols = {"FUSE_FS"}},
      {.id = "kernel.kernel-log",
       .routes =
           {// A read of no bytes.
            {"syslog(READ_ALL)", {3, kPage, 0}},
            {"syslog(READ)", {2, kPage, 0}}},
       .other_defence = "kernel.dmesg_restrict",
       .files = {.paths = "/proc/kmsg", .capabilities = "CAP_SYSLOG CAP_SYS_ADMIN"},
       .devices = {.nodes = {{"/dev/kmsg", 1, 11}}},
       .symbols = {"PRINTK"},
       .sysctls = {{.name = "kernel.dmesg_restrict", .exempt = "CAP_SYSLOG CAP_SYS_ADMIN"}}},
      {.id = "kernel.userfaultfd",
       .routes = {{"userfaultfd(UFFD_USER_MODE_ONLY)", {1}}, {"userfaultfd"}},
       .devices = {.nodes = {{.path = "/dev/userfaultfd"}}},
       .symbols = {"USERFAULTFD"}},
  };
}

}  // namespace esc::vectors::data
