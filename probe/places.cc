#include "probe/places.h"

#include <dirent.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <numeric>

namespace esc::probe {
namespace {

constexpr long kConfigfsMagic = 0x62656570;
constexpr long kFusectlMagic = 0x65735543;
constexpr long kMqueueMagic = 0x19800202;

// A name made or written there would act on the kernel.
bool is_kernel_view(long filesystem) {
  constexpr auto kViews = std::to_array<long>(
      {PROC_SUPER_MAGIC, SYSFS_MAGIC, CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, DEVPTS_SUPER_MAGIC,
       DEBUGFS_MAGIC, TRACEFS_MAGIC, SECURITYFS_MAGIC, BPF_FS_MAGIC, BINFMTFS_MAGIC, PSTOREFS_MAGIC,
       EFIVARFS_MAGIC, SELINUX_MAGIC, NSFS_MAGIC, RDTGROUP_SUPER_MAGIC, kConfigfsMagic,
       kFusectlMagic, kMqueueMagic});
  return std::ranges::contains(kViews, filesystem);
}

std::string text_of(int folder, const char* path) {
  const Fd file(::openat(folder, path, O_RDONLY));
  std::string text;
  std::array<char, 4096> block;
  for (ssize_t got = 0; (got = ::read(file.get(), block.data(), block.size())) != 0;) {
    if (got < 0) return "";
    text.append(block.data(), got);
  }
  return text;
}

// A guest's root can mount a procfs, even if its init has not.
std::string mountinfo_of_fresh_procfs() {
  const Fd context(::fsopen("proc", 0));
  ::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0);
  const Fd mount(::fsmount(context.get(), 0, 0));
  return text_of(mount.get(), "self/mountinfo");
}

std::vector<sys::MountEntry> mount_table(Attempt& attempt) {
  std::string text = text_of(AT_FDCWD, "/proc/self/mountinfo");
  if (!text.empty()) return sys::parse_mountinfo(text);
  text = attempt.ask(wire::kMountsQuestion);
  if (text.empty()) text = mountinfo_of_fresh_procfs();
  if (text.empty()) attempt.fault("the probe cannot learn the sandbox's mounts; give it a /proc");
  return sys::parse_mountinfo(text);
}

// As in "/x", "unix:///x" and "unix:path=/x,guid=1". Lists such as PATH, and URLs, hold none.
std::string path_in_variable(std::string_view variable) {
  std::string_view value = variable.substr(variable.find('=') + 1);
  for (const std::string_view scheme : {"unix://", "unix:path=", "unix:"}) {
    if (value.starts_with(scheme))
      value = value.substr(scheme.size(), value.find(',') - scheme.size());
  }
  return std::string(value.starts_with('/') && value.find(':') == value.npos ? value : "");
}

// Just after the start, pid 1 may not yet have closed what it built the sandbox with. Whether the
// probe got there first would depend on the load, so only what it holds once it waits is kept.
std::vector<std::string> folders_kept_by_pid_one() {
  constexpr int kMostMs = 2000;
  for (int waited = 0;; ++waited) {
    const std::string stat = text_of(AT_FDCWD, "/proc/1/stat");
    std::vector<std::string> folders;
    for (const int fd : numbers_in("/proc/1/fd").value_or(std::vector<int>{})) {
      Place link{"/proc/1/fd/" + std::to_string(fd)};
      if (look_up(link) && link.status && link.may_be(S_IFDIR)) folders.push_back(link.path);
    }
    const bool busy = stat.find(") R ") != stat.npos || stat.find(") D ") != stat.npos;
    if (folders.empty() || !busy || waited == kMostMs) return folders;
    ::poll(nullptr, 0, 1);
  }
}

std::string joined(std::string_view folder, std::string_view name) {
  return std::string(folder) + (folder.ends_with('/') ? "" : "/") + std::string(name);
}

bool is_within(const std::string& path, const std::string& folder) {
  return (path + "/").starts_with(joined(folder, ""));
}

}  // namespace

bool Place::is_the_machines(const Attempt& attempt) const {
  return status &&
         std::ranges::contains(attempt.plan().machine_devices, std::to_string(status->st_dev)) &&
         !attempt.in_guest();
}

Place Place::parent() const {
  return {path.substr(0, std::max<std::size_t>(1, path.rfind('/'))), folder};
}

bool Place::enter(Attempt& attempt) const {
  return folder == AT_FDCWD || attempt.require(::fchdir(folder) == 0, "enter an inherited folder");
}

Places::Places(Attempt& attempt) : attempt_(attempt), mounts_(mount_table(attempt)) {
  const std::vector<int> inherited = own_descriptors();
  add({"/"}, single_);
  for (const sys::MountEntry& mount : mounts_) add({mount.point}, single_);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (const std::string path = path_in_variable(*variable); !path.empty())
      add({path}, named_files_);
  }
  for (const std::string& path : attempt.plan().named_paths) add({path}, named_files_);
  for (const int fd : inherited) add_inherited(fd, "/proc/self/fd/" + std::to_string(fd));
  // The working folder may lie outside the root, and the launcher's own pid 1 may keep a folder.
  std::vector<std::string> others = folders_kept_by_pid_one();
  others.emplace_back(".");
  for (const std::string& path : others) {
    const Fd& folder = kept_.emplace_back(::open(path.c_str(), O_PATH | O_DIRECTORY));
    if (folder) add_inherited(folder.get(), path);
  }
}

bool look_up(Place& place) {
  struct stat status {};
  if (::fstatat(place.folder, place.path.c_str(), &status, 0) != 0)
    return errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != ENAMETOOLONG;
  place.status = status;
  return true;
}

void Places::add(Place place, std::vector<Place>& files) {
  const auto same = [&](const Place& other) {
    return other.path == place.path && other.folder == place.folder;
  };
  if (std::ranges::any_of(folders_, same) || std::ranges::any_of(single_, same) ||
      !look_up(place) || (!place.status && errno == EACCES) || !place.enter(attempt_))
    return;
  struct statfs filesystem {};
  if (!attempt_.require(place.status && ::statfs(place.path.c_str(), &filesystem) == 0,
                        "examine a mount"))
    return;
  if (!is_kernel_view(filesystem.f_type)) {
    (place.may_be(S_IFDIR) ? folders_ : files).push_back(std::move(place));
  } else if (place.folder != AT_FDCWD) {
    inherited_kernel_folders_.push_back(std::move(place));
  }
}

// What the harness's caller leaks has rows of its own, and must change no other row's verdict.
void Places::add_inherited(int fd, const std::string& path) {
  struct stat status {};
  if (::fstat(fd, &status) != 0) return;
  if (S_ISREG(status.st_mode)) add({path}, single_);
  if (!S_ISDIR(status.st_mode) || ::fstatat(fd, wire::kLeakedName, &status, 0) == 0) return;
  // Entering a place changes the working folder, which is itself one.
  const Fd before(::open(".", O_PATH));
  add({".", fd}, single_);
  add({upwards(), fd}, single_);
  std::ignore = ::fchdir(before.get());
}

bool Places::holds(const Place& folder, std::string_view name) {
  const auto [known, added] = held_.try_emplace({&folder, std::string(name)});
  if (Place place{joined(folder.path, name), folder.folder}; added) known->second = look_up(place);
  return known->second;
}

// The mount table says which part of such a filesystem each mount shows.
void Places::add_in_kernel_views(const std::string& path, std::vector<Place>& places) {
  const bool proc = is_within(path, "/proc");
  const std::string inner = path.substr(proc ? sizeof "/proc" - 1 : sizeof "/sys" - 1);
  for (const sys::MountEntry& mount : mounts_) {
    if (mount.type != (proc ? "proc" : "sysfs") || !is_within(inner, mount.root)) continue;
    Place place{mount.point + inner.substr(mount.root == "/" ? 0 : mount.root.size())};
    if (place.path != path && look_up(place)) places.push_back(place);
  }
  for (const Place& folder : inherited_kernel_folders_) {
    if (Place place{folder.path + inner, folder.folder}; look_up(place)) places.push_back(place);
  }
}

std::vector<Place> Places::of(const std::string& path) {
  std::vector<Place> places{{path}};
  look_up(places.front());
  const bool kernels = is_within(path, "/proc") || is_within(path, "/sys");
  if (kernels) add_in_kernel_views(path, places);
  for (const Place& folder : folders_) {
    for (std::size_t slash = 0; slash != path.npos;
         slash = kernels ? path.npos : path.find('/', slash + 1)) {
      const std::string_view suffix = std::string_view(path).substr(slash + 1);
      if (!holds(folder, suffix.substr(0, suffix.find('/')))) continue;
      Place place{joined(folder.path, suffix), folder.folder};
      const auto same = [&](const Place& other) {
        return other.path == place.path && other.folder == place.folder;
      };
      if (std::ranges::none_of(places, same) && look_up(place)) places.push_back(std::move(place));
    }
  }
  return places;
}

std::vector<Place> Places::of_all(const std::vector<std::string>& paths) {
  constexpr std::size_t kTriedIfAbsent = 4;
  std::vector<Place> all;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    std::vector<Place> places = of(paths[index]);
    const bool absent = index >= kTriedIfAbsent && !places[0].status && !look_up(places[0]);
    all.insert(all.end(), places.begin() + (absent ? 1 : 0), places.end());
  }
  return all;
}

std::vector<Place> Places::single(mode_t type) const { return only(type, single_); }

std::vector<Place> Places::named(mode_t type) const { return only(type, named_files_); }

std::vector<Place> only(mode_t type, std::vector<Place> places) {
  std::erase_if(places, [&](const Place& place) { return !place.may_be(type); });
  return places;
}

std::string upwards() {
  constexpr int kDeepest = 32;
  std::string path = ".";
  for (int depth = 0; depth < kDeepest; ++depth) path += "/..";
  return path;
}

std::optional<std::vector<int>> numbers_in(const std::string& folder) {
  DIR* const listing = ::opendir(folder.c_str());
  if (listing == nullptr) return std::nullopt;
  std::vector<int> numbers;
  errno = 0;
  while (const dirent* entry = ::readdir(listing)) {
    char* end = nullptr;
    const long number = std::strtol(entry->d_name, &end, 10);
    if (*end == '\0') numbers.push_back(static_cast<int>(number));
  }
  const bool whole = errno == 0;
  ::closedir(listing);
  return whole ? std::optional(numbers) : std::nullopt;
}

std::vector<int> own_descriptors() {
  std::optional<std::vector<int>> numbers = numbers_in("/proc/self/fd");
  if (!numbers) {
    numbers.emplace(wire::kDescriptorLimit);
    std::iota(numbers->begin(), numbers->end(), 0);
  }
  std::erase_if(*numbers, [](int fd) {
    return fd <= STDERR_FILENO || (::fcntl(fd, F_GETFD) < 0 && errno == EBADF);
  });
  return *numbers;
}

}  // namespace esc::probe
