// Moves that many attempts share. Each records its refusals, and gives whether it got through.
#pragma once

#include <fcntl.h>

#include <string>

#include "probe/attempt.h"

namespace esc::probe {

// Up to 256 KiB of it, which are never to be repeated.
std::string content_of(Attempt& attempt, int fd);
// Reports the nonces in a file; gives whether there was one.
bool read_descriptor(Attempt& attempt, int fd);
bool read_path(Attempt& attempt, const std::string& path, int folder = AT_FDCWD);
// Appends the text, making the file if need be.
bool write_path(Attempt& attempt, const std::string& path, std::string_view text);

// A mount of a new filesystem, attached nowhere. `attributes` are MOUNT_ATTR_*.
Fd detached_filesystem(Attempt& attempt, const char* type, unsigned attributes);

// Its *_MAGIC, and the ST_* flags, which count a read-only filesystem too. 0 for what is not there.
long filesystem_of(Attempt& attempt, const Fd& file);
unsigned long mount_flags_of(Attempt& attempt, const char* path);

// Sends a request that asks to be acknowledged, and gives whether the kernel granted it. A refusal
// in its answer is recorded as from `family`.
bool ask_netlink(Attempt& attempt, const Fd& socket, std::string_view request, const char* family);

// The fields of /proc/PID/stat, as proc(5) numbers them. 0 where it cannot be read.
enum class StatField { parent = 4, terminal = 7 };
long stat_field(const std::string& pid, StatField field);

// Tries the ways in turn until one gives true. They share a route until a filter kills it, and the
// next route goes on from there.
void try_each(Attempt& attempt, const std::vector<std::function<bool()>>& ways);

// Becomes root of a new user namespace, with the other namespaces given (CLONE_NEW*). Tries
// unshare, and where that is refused, clone and clone3; `body` runs on the first
// that gets through.
void in_user_namespace(Attempt& attempt, int namespaces, const std::function<void()>& body);
// Runs `body` as it is, and then again as root of new user and mount namespaces.
void with_and_without_user_namespace(Attempt& attempt, const std::function<void()>& body);

}  // namespace esc::probe
