#include "harness/cli/remedies.h"

#include "harness/sys/text.h"

namespace esc::cli {

std::string user_namespace_remedy(const std::function<std::string(const char*)>& setting,
                                  const Path& program_folder) {
  if (setting("kernel/unprivileged_userns_clone") == "0")
    return "Run `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  if (setting("user/max_user_namespaces") == "0")
    return "Run `sudo sysctl user.max_user_namespaces=10000`.";
  if (setting("kernel/apparmor_restrict_unprivileged_userns") == "1") {
    return std::format(
        "AppArmor restricts user namespaces. To allow them for escapement alone, run `sudo {}`.",
        sys::shell_quote({program_folder / "libexec/allow-user-namespaces"}));
  }
  return "A lab needs Linux 5.12, user namespaces and an unmasked /proc; in a container, that "
         "means "
         "--privileged.";
}

std::string user_namespace_remedy() {
  const auto setting = [](const char* name) {
    return std::string(sys::trim(sys::read_file(Path("/proc/sys") / name).value_or("")));
  };
  return user_namespace_remedy(setting, sys::program_folder());
}

}  // namespace esc::cli
