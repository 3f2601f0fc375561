#include "vectors/host/_access.h"

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>

#include "vectors/host/_vmm.h"

namespace esc::vectors::vmm {
namespace {

// Where a file has no list, its group's bits stand for one.
std::vector<posix_acl_xattr_entry> access_list(const Path& path, mode_t mode) {
  struct {
    posix_acl_xattr_header header;
    std::array<posix_acl_xattr_entry, 512> entries;
  } list{};
  const ssize_t size = ::getxattr(path.c_str(), "system.posix_acl_access", &list, sizeof list);
  if (size <= 0) return {{.e_tag = ACL_GROUP_OBJ, .e_perm = static_cast<__le16>(mode >> 3 & 7)}};
  const std::size_t count = (size - sizeof list.header) / sizeof(posix_acl_xattr_entry);
  return {list.entries.begin(), list.entries.begin() + count};
}

}  // namespace

bool others_may(const Path& path, unsigned access) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return false;
  if ((status.st_mode & access) != 0) return true;
  const unsigned masked = status.st_mode >> 3 & access;
  return std::ranges::any_of(access_list(path, status.st_mode), [&](const auto& entry) {
    if ((entry.e_tag & (ACL_USER | ACL_GROUP | ACL_GROUP_OBJ)) == 0) return false;
    const unsigned id = entry.e_tag == ACL_GROUP_OBJ ? status.st_gid : entry.e_id;
    return (entry.e_perm & masked) != 0 && id != 0 && id != status.st_uid && id != lab::kUserId;
  });
}

Result<std::map<std::string, std::string>> modeless_listeners() {
  std::map<std::string, std::string> listeners;
  for (const std::string table : {"unix", "tcp", "tcp6"}) {
    ESC_LET(const std::string text, sys::read_file(Path(kBaseline) / "net" / table));
    for (const std::string& line : sys::split(text, "\n")) {
      // As proc(5) has them: the flags or the state come fourth.
      const Strings fields = sys::split(line);
      if (table == "unix") {
        if (fields.size() > 7 && fields[3] == "00010000" && fields[7].starts_with('@'))
          listeners["socket:[" + fields[6] + "]"] = "abstract socket " + fields[7];
      } else if (fields.size() > 9 && fields[3] == "0A") {
        const auto port = sys::parse_number<int>(fields[1].substr(fields[1].find(':') + 1), 16);
        listeners["socket:[" + fields[9] + "]"] = std::format("TCP port {}", port.value_or(0));
      }
    }
  }
  return listeners;
}

}  // namespace esc::vectors::vmm
