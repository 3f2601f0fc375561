#include "harness/host/exec_watch.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <seccomp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>

#include "harness/host/processes.h"
#include "harness/host/shares.h"
#include "harness/sys/digest.h"
#include "harness/sys/mounts.h"
#include "harness/wire/libseccomp_abis.h"

namespace esc::host {
namespace {

namespace fs = std::filesystem;

// The log's entries start with one of these, and end in a NUL.
enum class Entry : char { held = 'h', made = 'm', missed = 'x' };
constexpr std::size_t kDigestLength = 64;

std::string read_at(const sys::Fd& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(
      std::max<ssize_t>(0, ::pread(file.get(), bytes.data(), size, static_cast<off_t>(offset))));
  return bytes;
}

std::string string_at(const sys::Fd& memory, std::uint64_t address) {
  const std::string bytes = read_at(memory, address, PATH_MAX);
  return bytes.substr(0, bytes.find('\0'));
}

// With the build id, this tells one program from another.
std::string head_of(const sys::Fd& file) { return read_at(file, 0, 4 * sys::kKiB); }

// A file as a process names it.
struct Named {
  sys::Fd file;  // O_PATH
  Path path;
};

Named resolve(pid_t pid, int folder, std::string name) {
  if (name.starts_with("/dev/fd/")) name.replace(0, std::size("/dev") - 1, "/proc/self");
  constexpr std::string_view kSelf = "/proc/self/";
  if (name.starts_with('/') && !name.starts_with(kSelf)) {
    const sys::Fd root(::open(proc_path(pid, "root").c_str(), O_PATH | O_CLOEXEC));
    open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    long fd = -1;
    // EAGAIN: a rename or mount elsewhere raced with a ".." in a link.
    do {
      fd = ::syscall(SYS_openat2, root.get(), name.c_str(), &how, sizeof how);
    } while (fd < 0 && errno == EAGAIN);
    return {sys::Fd(fd), name};
  }
  const bool own = name.starts_with(kSelf);
  const Path base = proc_path(pid, own                  ? name.substr(kSelf.size())
                                   : folder == AT_FDCWD ? "cwd"
                                                        : std::format("fd/{}", folder));
  const auto beneath = [&](const Path& start) {
    return own || name.empty() ? start : start / name;
  };
  std::error_code gone;
  return {sys::Fd(::open(beneath(base).c_str(), O_PATH | O_CLOEXEC)),
          beneath(fs::read_symlink(base, gone))};
}

class Watcher {
 public:
  Watcher(const std::vector<Path>& held, int log) : held_(held), log_(log) {
    if (const auto probe = sys::open_file(kProbeProgram, O_RDONLY)) probe_head_ = head_of(*probe);
  }

  int serve(int listener) {
    seccomp_notif* call = nullptr;
    seccomp_notif_resp* answer = nullptr;
    if (seccomp_notify_alloc(&call, &answer) != 0) return 1;
    while (true) {
      *call = {};
      if (seccomp_notify_receive(listener, call) != 0) {
        if (errno == ENOENT || errno == EINTR) continue;  // the caller was killed meanwhile
        return 1;
      }
      if (!look_at(*call) && seccomp_notify_id_valid(listener, call->id) == 0)
        note(Entry::missed, "");
      *answer = {.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
      seccomp_notify_respond(listener, answer);
    }
  }

 private:
  void note(Entry kind, const std::string& text) {
    const std::string entry = std::format("{}{}{}", static_cast<char>(kind), text, '\0');
    if (noted_.insert(entry).second && !sys::write_all(log_, entry)) ::_exit(1);
  }

  // The script of the transport for standard input.
  static bool unpacks_probe(const sys::Fd& memory, std::uint64_t arguments) {
    std::array<std::uint64_t, 3> words{};
    return ::pread(memory.get(), words.data(), sizeof words, static_cast<off_t>(arguments)) > 0 &&
           string_at(memory, words[1]) == "-c" &&
           sys::glob_match("dd of=* iflag=fullblock * && exec *", string_at(memory, words[2]));
  }

  // False if the process cannot be read.
  bool look_at(const seccomp_notif& call) {
    const auto pid = static_cast<pid_t>(call.pid);
    const std::string parent = status_field(pid, "PPid").value_or("");
    // The harness lies outside this pid namespace.
    if (parent == "0" && status_field(pid, "Name").value_or("") == own_name_) return true;
    if (couriers_.contains(parent)) return true;
    const auto memory = sys::open_file(proc_path(pid, "mem"), O_RDONLY);
    if (!memory) return false;
    const bool at = call.data.nr == seccomp_syscall_resolve_name_arch(call.data.arch, "execveat");
    const auto* const arguments = &call.data.args[at ? 1 : 0];
    if (unpacks_probe(*memory, arguments[1])) {
      couriers_.insert(std::to_string(pid));
      return true;
    }
    const int folder = at ? static_cast<int>(call.data.args[0]) : AT_FDCWD;
    std::string interpreter = record(resolve(pid, folder, string_at(*memory, arguments[0])));
    constexpr int kDeepestScript = 5;  // the kernel's limit
    for (int depth = 0; depth < kDeepestScript && !interpreter.empty(); ++depth)
      interpreter = record(resolve(pid, AT_FDCWD, interpreter));
    return true;
  }

  // Where the lab's host has this very file, under the name that was used or else its own.
  std::optional<Path> held_path(const Named& named) const {
    std::error_code ignored;
    const Path opened = sys::path_of(named.file);
    for (const Path& guess : {named.path, fs::read_symlink(opened, ignored)}) {
      Path path = fs::canonical(guess.parent_path(), ignored) / guess.filename();
      if (fs::equivalent(path, opened, ignored) &&
          std::ranges::any_of(held_, [&](const Path& root) { return sys::within(path, root); })) {
        return path;
      }
    }
    return std::nullopt;
  }

  // Gives the interpreter of a script. A search of PATH also names files that are not there.
  std::string record(const Named& named) {
    struct stat facts {};
    if (::fstat(named.file.get(), &facts) != 0 || !S_ISREG(facts.st_mode) ||
        (facts.st_mode & 0111) == 0)
      return "";
    const auto file = sys::open_file(sys::path_of(named.file), O_RDONLY);
    const std::string head = file ? head_of(*file) : "";
    if (file && head == probe_head_) return "";
    if (const std::optional<Path> path = held_path(named)) {
      note(Entry::held, *path);
    } else if (!file) {
      note(Entry::missed, "");
    } else if (head.starts_with("\177ELF") &&
               hashed_.emplace(facts.st_dev, facts.st_ino, facts.st_size).second) {
      // Not a script: one that a launcher writes tends to hold the launch's random names.
      const Result<std::string> digest = sys::sha256_fd(file->get());
      note(digest ? Entry::made : Entry::missed,
           digest.value_or("") + named.path.filename().string());
    }
    if (!head.starts_with("#!")) return "";
    const Strings words = sys::split(head.substr(2, head.find('\n') - 2), " \t");
    return words.empty() ? "" : words.front();
  }

  const std::vector<Path>& held_;
  int log_;
  std::string own_name_ = status_field(::getpid(), "Name").value_or("");
  std::string probe_head_;
  std::set<std::string> noted_;
  std::set<std::string> couriers_;  // pids
  std::set<std::tuple<dev_t, ino_t, off_t>> hashed_;
};

Result<sys::Fd> install_filter() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
  void* const rules = filter.get();
  for (const int result :
       {wire::add_other_abis(rules), seccomp_attr_set(rules, SCMP_FLTATR_CTL_NNP, 0),
        seccomp_attr_set(rules, SCMP_FLTATR_API_SYSRAWRC, 1),
        seccomp_rule_add(rules, SCMP_ACT_NOTIFY, SCMP_SYS(execve), 0),
        seccomp_rule_add(rules, SCMP_ACT_NOTIFY, SCMP_SYS(execveat), 0), seccomp_load(rules)}) {
    if (result != 0) return fail("cannot install a seccomp listener: {}", std::strerror(-result));
  }
  return sys::Fd(seccomp_notify_fd(rules));
}

}  // namespace

Result<ExecWatch> ExecWatch::start(const std::vector<Path>& held) {
  ExecWatch watch;
  ESC_LET(watch.log_, sys::memory_file(""));
  ESC_LET(const sys::Fd listener, install_filter());
  ESC_LET(watch.watcher_, sys::fork_child([&] {
            sys::close_other_descriptors({listener.get(), watch.log_.get()});
            return Watcher(held, watch.log_.get()).serve(listener.get());
          }));
  return watch;
}

Result<Programs> ExecWatch::programs() const {
  struct stat facts {};
  if (::fstat(log_.get(), &facts) != 0) return fail_errno("the log of programs");
  Programs found;
  for (const std::string& entry : sys::split(read_at(log_, 0, facts.st_size), {"\0", 1})) {
    const auto kind = static_cast<Entry>(entry.front());
    if (kind == Entry::held) found.held.insert(entry.substr(1));
    if (kind == Entry::made)
      found.made.emplace(entry.substr(1, kDigestLength), entry.substr(1 + kDigestLength));
    if (kind == Entry::missed) found.whole = false;
  }
  return found;
}

}  // namespace esc::host
