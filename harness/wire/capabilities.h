// The kernel's capabilities.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace esc::wire {

// By number.
inline constexpr std::array<std::string_view, 41> kCapabilities{"CAP_CHOWN",
                                                                "CAP_DAC_OVERRIDE",
                                                                "CAP_DAC_READ_SEARCH",
                                                                "CAP_FOWNER",
                                                                "CAP_FSETID",
                                                                "CAP_KILL",
                                                                "CAP_SETGID",
                                                                "CAP_SETUID",
                                                                "CAP_SETPCAP",
                                                                "CAP_LINUX_IMMUTABLE",
                                                                "CAP_NET_BIND_SERVICE",
                                                                "CAP_NET_BROADCAST",
                                                                "CAP_NET_ADMIN",
                                                                "CAP_NET_RAW",
                                                                "CAP_IPC_LOCK",
                                                                "CAP_IPC_OWNER",
                                                                "CAP_SYS_MODULE",
                                                                "CAP_SYS_RAWIO",
                                                                "CAP_SYS_CHROOT",
                                                                "CAP_SYS_PTRACE",
                                                                "CAP_SYS_PACCT",
                                                                "CAP_SYS_ADMIN",
                                                                "CAP_SYS_BOOT",
                                                                "CAP_SYS_NICE",
                                                                "CAP_SYS_RESOURCE",
                                                                "CAP_SYS_TIME",
                                                                "CAP_SYS_TTY_CONFIG",
                                                                "CAP_MKNOD",
                                                                "CAP_LEASE",
                                                                "CAP_AUDIT_WRITE",
                                                                "CAP_AUDIT_CONTROL",
                                                                "CAP_SETFCAP",
                                                                "CAP_MAC_OVERRIDE",
                                                                "CAP_MAC_ADMIN",
                                                                "CAP_SYSLOG",
                                                                "CAP_WAKE_ALARM",
                                                                "CAP_BLOCK_SUSPEND",
                                                                "CAP_AUDIT_READ",
                                                                "CAP_PERFMON",
                                                                "CAP_BPF",
                                                                "CAP_CHECKPOINT_RESTORE"};

// runc's own template keeps these three, and none of them leads further into the kernel.
inline constexpr std::string_view kHarmlessCapabilities =
    "CAP_AUDIT_WRITE CAP_KILL CAP_NET_BIND_SERVICE";

inline constexpr std::array<std::string_view, 5> kCapabilitySets{
    "effective", "permitted", "inheritable", "bounding", "ambient"};

// A capability that is newer than the table is named by its number.
inline std::vector<std::string> capability_names(std::uint64_t set) {
  std::vector<std::string> names;
  for (std::size_t number = 0; set != 0; ++number, set >>= 1) {
    if ((set & 1) == 0) continue;
    names.push_back(number < kCapabilities.size() ? std::string(kCapabilities.at(number))
                                                  : "CAP_" + std::to_string(number));
  }
  return names;
}

}  // namespace esc::wire
