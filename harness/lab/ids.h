// Which of this machine's ids a lab runs on.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "harness/sys/names.h"
#include "harness/sys/result.h"

namespace esc::lab {

// The launching user's uid and gid, inside every lab.
inline constexpr id_t kUserId = 1000;

enum class IdSource {
  unused,       // started as root: a range that belongs to nobody
  subordinate,  // the caller is the launching user; the rest come from /etc/subuid
  single,       // the caller's one id is both lab root and the launching user
  real,         // the vm lab's guest
};
constexpr auto names(IdSource) { return sys::Names<4>{"unused", "subordinate", "single", "real"}; }

struct IdRange {
  id_t first = 0;
  id_t count = 0;
  bool operator==(const IdRange&) const = default;
};

struct Ids {
  IdSource source = IdSource::single;
  IdRange users;
  IdRange groups;
};

Result<Ids> choose_ids();
Status map_ids(const Ids& ids, pid_t pid);
// In the lab's first process, once it is mapped.
Status become_lab_root(const Ids& ids);

// `process` is a folder of procfs.
Status write_id_maps(const std::string& process, const std::string& users,
                     const std::string& groups);

// A range clear of accounts and of root, among the ids that an id map makes available.
std::optional<IdRange> unused_range(std::string_view id_map, unsigned salt);
std::optional<IdRange> subordinate_range(std::string_view table, const Strings& owners);

}  // namespace esc::lab
