#include "harness/vm/qemu.h"

#include "harness/model/lab_paths.h"
#include "harness/sys/text.h"
#include "harness/wire/arch.h"

namespace esc::vm {
namespace {

Path prefix_of(const Qemu& qemu) { return qemu.program.parent_path().parent_path(); }

}  // namespace

Result<Qemu> find_qemu() {
  constexpr wire::BootFacts kBoot = facts(wire::kArch).boot;
  for (const Path& folder : model::program_folders()) {
    std::error_code missing;
    Qemu qemu{std::filesystem::canonical(folder / kBoot.qemu, missing)};
    if (missing) continue;
    for (const char* data : {"share/qemu", "share/qemu-kvm", "share/qemu-firmware"}) {
      const Path firmware = prefix_of(qemu) / data / kBoot.firmware;
      if (std::filesystem::is_regular_file(firmware, missing)) qemu.firmware = firmware;
    }
    return qemu;
  }
  return fail("the vm lab needs {}, which Debian has in the package {}", kBoot.qemu,
              kBoot.qemu_package);
}

std::vector<Path> files_of(const Qemu& qemu) {
  if (model::is_system_path(qemu.program)) return {};
  std::vector<Path> files{qemu.program};
  for (const char* part : {"lib", "lib64", "share/qemu", "share/qemu-kvm", "share/qemu-firmware"}) {
    if (const Path folder = prefix_of(qemu) / part; sys::exists(folder)) files.push_back(folder);
  }
  return files;
}

}  // namespace esc::vm
