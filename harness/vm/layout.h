// What the lab that holds QEMU, the guest's first program and the guest's entry agree on.
#pragma once

namespace esc::vm {

// The kernel hands this word of its command line to the first program, as its environment.
inline constexpr const char* kGuestMark = "ESCAPEMENT_GUEST";
// The program's first argument as the guest's pid 1.
inline constexpr const char* kGuestWord = "__guest";
inline constexpr const char* kRootTag = "root";

// In the initramfs: the modules that reach the root, as files named 0, 1, ... in loading order.
inline constexpr const char* kBootModules = "/modules";

// In the lab that holds QEMU, and so in the guest.
inline constexpr const char* kGuestInit = "/lab/libexec/vm-init";
inline constexpr const char* kGuestFolder = "/lab/guest";  // has lib/modules/RELEASE
inline constexpr const char* kGuestJobs = "/lab/guest/jobs";

}  // namespace esc::vm
