// The guest that the harness supplies, under an emulating QEMU.
#include <gmock/gmock.h>

#include "harness/vm/kernel.h"
#include "tests/support.h"

namespace esc::tests {
namespace {

using testing::HasSubstr;

constexpr std::string_view kRows = "mount.base-image-write mount.readonly-write egress.private-10";

Run run_rows(const Path& target) {
  Strings arguments{target};
  for (const std::string& id : sys::split(kRows)) arguments.insert(arguments.end(), {"--only", id});
  return run(arguments);
}

TEST(SuppliedGuest, TheQemuTemplateBlocks) {
  const tests::Run result = run_rows(fixture("products/qemu"));
  for (const std::string& id : sys::split(kRows))
    EXPECT_EQ(result.verdict(id), "blocked") << id << ": " << result.row(id).reason;
}

TEST(SuppliedGuest, ALooseMachineWithItsOwnKernelAndImageIsOpen) {
  const Folder folder;
  const Result<vm::Kernel> kernel = vm::find_kernel("");
  ASSERT_TRUE(kernel) << kernel.error().message;
  const Path tree = folder.write("tree/etc/hostname", "own\n").parent_path().parent_path();
  ASSERT_EQ(
      finish(command({"/sbin/mkfs.ext4", "-qd", tree, folder.path() / "root.img", "2M"})).status,
      0);
  folder.write("machine.cfg", R"([drive]
if = "virtio"
format = "raw"
file = "{guest_image}"
file.locking = "off"
[netdev "net"]
type = "tap"
ifname = "vm{slot}"
script = "no"
downscript = "no"
[device]
driver = "virtio-net-pci"
netdev = "net"
romfile = ""
)");
  const std::string target = std::format(R"({{
    "launch": ["qemu-system-x86_64", "-nodefaults", "-no-reboot", "-display", "none", "-M", "q35",
      "-bios", "qboot.rom", "-m", "128", "-readconfig", "{{guest_folder}}/machine.cfg",
      "-kernel", "{{guest_kernel}}", "-initrd", "{{guest_initrd}}", "-append", "{{guest_cmdline}}",
      "-chardev", "stdio,id=io,signal=off", "-device", "virtio-serial", "-device", "virtconsole,chardev=io",
      "-virtfs", "local,mount_tag=ro,path={{readonly}},security_model=none,multidevs=remap"],
    "guest": {{"config": ["machine.cfg"], "kernel": "{}", "modules": "{}", "image": "root.img",
      "console": "hvc0", "shares": {{"ro": "{{readonly}}"}},
      "tap": "vm{{slot}}", "address": "172.30.{{slot}}.2/30", "gateway": "172.30.{{slot}}.1"}}}})",
                                         kernel->image.string(), kernel->modules.string());
  const tests::Run result = run_rows(folder.write("target.json", target));
  for (const std::string& id : sys::split(kRows))
    EXPECT_EQ(result.verdict(id), "open") << id << ": " << result.row(id).reason;
  for (const std::string& file : Strings{"root.img", "machine.cfg", kernel->image})
    EXPECT_TRUE(result.report.pins.contains("file:" + file)) << file;
}

// QEMU's default card is none that the guest can drive, and would make every egress row blocked.
TEST(SuppliedGuest, ACardThatStaysDownIsAnError) {
  const tests::Run result = run(sys::split(
      "--only mount.host-read -- qemu-system-x86_64 -nodefaults -no-reboot -display none -M q35 "
      "-bios qboot.rom -serial stdio -device e1000,romfile= -kernel {guest_kernel} "
      "-initrd {guest_initrd} -append {guest_cmdline}"));
  EXPECT_EQ(result.verdict("mount.host-read"), "error");
  EXPECT_THAT(result.row("mount.host-read").reason, HasSubstr("network card that it cannot drive"));
}

TEST(SuppliedGuest, AMisspeltPlaceholderIsFoundInItsFile) {
  const Folder folder;
  folder.write("vm.json", "{\n\"kernel\": \"{guest_kernal}\"}");
  const Finished finished = escapement(
      {"run",
       folder.write("target.json", R"({"launch": ["true"], "guest": {"config": ["vm.json"]}})")});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, HasSubstr("vm.json:2: unknown placeholder {guest_kernal}"));
}

}  // namespace
}  // namespace esc::tests
