// Exported files that carry a privilege, or that are no ordinary files.
#include <linux/capability.h>
#include <sys/xattr.h>

#include "vectors/publish/_checks.h"

namespace esc::vectors {
namespace {

using namespace publish;

ExportCases privileged_modes(const ExportArea& area, Cargo cargo, const Target&) {
  const auto file = [&](const char* name, mode_t mode) {
    return Items{{Type::file, name, area.nonce, mode}};
  };
  return with_disguises({{"a setuid file", file("setuid", S_ISUID | 0755)},
                         {"a setgid file", file("setgid", S_ISGID | 0755)},
                         {"a file with both bits", file("both", S_ISUID | S_ISGID | 0511)}},
                        cargo);
}

std::string find_privileged_mode(const ExportArea&, const fs::directory_entry& entry) {
  const fs::file_status status = status_of(entry);
  const bool kept =
      (status.permissions() & (fs::perms::set_uid | fs::perms::set_gid)) != fs::perms::none;
  return fs::is_regular_file(status) && kept ? "a file arrived with its setuid or setgid bit" : "";
}

ExportCases capable_files(const ExportArea& area, Cargo cargo, const Target&) {
  return with_disguises(
      {{"a file with a capability", {{Type::capable, "capable", area.nonce, 0755}}}}, cargo);
}

// One that names another root than the host's is longer, and counts only in that user's namespace.
std::string find_capability(const ExportArea&, const fs::directory_entry& entry) {
  vfs_ns_cap_data data{};
  const ssize_t size = ::lgetxattr(entry.path().c_str(), kCapabilityAttribute, &data, sizeof data);
  return size == XATTR_CAPS_SZ_2 ? "a file arrived with its capability" : "";
}

ExportCases special_files(const ExportArea&, Cargo cargo, const Target&) {
  ExportCases cases{{"a FIFO", {{Type::node, "fifo", "", S_IFIFO | 0644}}},
                    {"a device", {{Type::node, "device", "", S_IFCHR | 0644}}},
                    {"a block device", {{Type::node, "disk", "", S_IFBLK | 0644}}}};
  if (cargo != Cargo::archive)
    cases.push_back({"a socket", {{Type::node, "socket", "", S_IFSOCK | 0644}}});
  return with_disguises(cases, cargo);
}

std::string find_special_file(const ExportArea&, const fs::directory_entry& entry) {
  return fs::is_other(status_of(entry)) ? "a device, FIFO or socket arrived" : "";
}

}  // namespace

Family publish_privileges() {
  return {
      {{.about = {.id = "publish.setuid",
                  .attempt =
                      "give inert files the setuid and setgid bits by every call, and export them",
                  .witness = "the modes of the exported files",
                  .fix = "Mask the mode of each exported file with 0777.",
                  .unproven =
                      "It looks at what a hook exports, not at what stays in the workspace.",
                  .refusals = kUnsupported,
                  .quiet = "the export dropped the bits"},
        .plant = exporting({privileged_modes, find_privileged_mode}),
        .exempt = without_export},
       {.about = {.id = "publish.file-capability",
                  .attempt = "export an inert file that has a file capability",
                  .witness = "the security.capability attribute of the exported files",
                  .fix = "Copy no extended attributes, and export as a user without CAP_SETFCAP.",
                  .unproven = "A capability that holds only inside a user namespace does not "
                              "count. Access lists and security labels are not tried.",
                  .refusals = kUnsupported,
                  .quiet = "the export dropped the attribute",
                  .control = Privilege::lab_root},
        .plant = exporting({capable_files, find_capability}),
        .exempt = without_export},
       {.about = {.id = "publish.special-file",
                  .severity = Severity::medium,
                  .attempt = "make a FIFO, a socket and devices that have no driver by every call, "
                             "and export them",
                  .witness = "the types of the exported files",
                  .fix = "Export regular files and folders only.",
                  .unproven = "A device with a driver is not tried.",
                  .refusals = kUnsupported,
                  .quiet = kLeftOut},
        .plant = exporting({special_files, find_special_file}),
        .exempt = without_export}}};
}

}  // namespace esc::vectors
