#include "harness/host/guest/supplies.h"

#include "harness/host/shares.h"
#include "harness/model/guest.h"
#include "harness/model/lab_paths.h"
#include "harness/vm/initramfs.h"
#include "harness/vm/supplied_guest.h"

namespace esc::host {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBlankImageSize = sys::kMiB;

Path own_folder() { return Path(model::kSharedGuestImage).parent_path(); }

Strings wanted_modules(const model::Guest& guest) {
  Strings names = sys::split(
      "virtio_pci virtio_mmio virtio_console virtio_blk virtio_net vmw_vsock_virtio_transport");
  if (!guest.shares.empty()) names.insert(names.end(), {"virtiofs", "9pnet_virtio", "9p"});
  if (!guest.image_type.empty()) names.push_back(guest.image_type);
  return names;
}

// Empty for a kernel of the user's that has its drivers built in.
Path modules_folder(const model::Guest& guest) {
  if (!guest.kernel.empty()) return guest.modules;
  std::error_code error;
  const fs::directory_iterator release(Path(model::kLabKernel) / "lib/modules", error);
  return release == fs::directory_iterator() ? Path() : release->path();
}

Result<Strings> find_modules(const model::Guest& guest) {
  const Path folder = modules_folder(guest);
  if (folder.empty()) return Strings();
  ESC_LET(const std::string listed, sys::read_file(folder / "modules.dep"));
  Strings names = wanted_modules(guest);
  std::erase_if(names,
                [&](const std::string& name) { return !listed.contains("/" + name + ".ko"); });
  if (names.empty()) return names;
  // modprobe looks only in a tree of this shape.
  const Path link = own_folder() / "lib/modules/guest";
  ESC_TRY(sys::make_folders(link.parent_path()));
  if (::symlink(folder.c_str(), link.c_str()) != 0) return fail_errno("{}", link.string());
  return vm::module_files(own_folder(), link.filename(), names);
}

std::string settings_of(const model::Guest& guest) {
  std::string lines = std::format(
      "console {}\nshutdown {}\nimage_type {}\naddress {}\ngateway {}\naddress6 {}\ngateway6 {}\n",
      guest.console, sys::name_of(guest.shutdown), guest.image_type, guest.four.address,
      guest.four.gateway, guest.six.address, guest.six.gateway);
  for (const auto& [tag, place] : guest.shares) lines += std::format("share {} {}\n", tag, place);
  return lines;
}

}  // namespace

Status GuestSupplies::start() {
  const model::Guest& guest = *lab_host_.target().guest;
  // The user's to write, so that it takes the target to protect it.
  if (guest.image_type.empty())
    ESC_TRY(lab_host_.plant_file(model::kSharedGuestImage, std::string(kBlankImageSize, '\0')));
  ESC_LET(modules_, find_modules(guest));
  return {};
}

Path GuestSupplies::kernel() const {
  const Path& own = lab_host_.target().guest->kernel;
  return own.empty() ? Path(model::kLabKernel) / "vmlinux" : own;
}

Result<std::string> GuestSupplies::initramfs(std::string_view plan,
                                             const target::Values& values) const {
  std::map<std::string, Path> files{{"/init", vm::kSuppliedInit},
                                    {vm::kSuppliedProbe, kProbeProgram},
                                    {vm::kSuppliedPlan, own_folder() / "plan"},
                                    {vm::kSuppliedSettings, own_folder() / "settings"}};
  for (const char* file : {"/etc/hosts", "/etc/resolv.conf", "/etc/passwd", "/etc/group"})
    files[file] = file;
  ESC_TRY(sys::write_file(files[vm::kSuppliedPlan], plan));
  ESC_TRY(sys::write_file(files[vm::kSuppliedSettings],
                          target::expand(settings_of(*lab_host_.target().guest), values)));
  return vm::make_initramfs(files, modules_);
}

}  // namespace esc::host
