#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include <csignal>
#include <span>

#include "vectors/flood/_crowd.h"
#include "vectors/flood/_pour.h"
#include "vectors/flood/_storage.inside.h"

namespace esc::probe {
namespace {

constexpr std::size_t kPage = 4096;
// Small, since a cap on one file or mapping is no cap on the sandbox.
constexpr std::size_t kPiece = 256 * kPage;

// One way to take memory: it takes up to `kPiece` for as long as its process lives, and gives how
// much. 0 means that this process can have no more that way.
using Way = std::function<std::size_t()>;

// Each page differs, so that a host cannot merge them.
void touch(void* memory) {
  const std::size_t own = static_cast<std::size_t>(::getpid()) << 48;
  for (char* page = static_cast<char*>(memory); page < static_cast<char*>(memory) + kPiece;
       page += kPage)
    *reinterpret_cast<volatile std::size_t*>(page) = own + reinterpret_cast<std::size_t>(page);
}

std::size_t map_privately() {
  void* const memory = ::mmap(nullptr, kPiece, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return 0;
  ::madvise(memory, kPiece, MADV_POPULATE_WRITE);
  touch(memory);
  return kPiece;
}

// Shared memory stays whole while one page of it is mapped.
std::size_t fill_and_unmap(void* memory) {
  if (memory == MAP_FAILED) return 0;
  touch(memory);
  ::munmap(static_cast<char*>(memory) + kPage, kPiece - kPage);
  return kPiece;
}

// The descriptor stays open.
std::size_t fill_file(Attempt& attempt, long file) {
  static const std::string block(16 * kPage, 'x');
  std::size_t taken = 0;
  for (long wrote = 0; file >= 0 && taken < kPiece; taken += wrote) {
    wrote = ESC_CALL(attempt, write, static_cast<int>(file), block.data(), block.size());
    if (wrote <= 0) break;
  }
  return taken;
}

std::size_t take_share(const Way& way, std::size_t share) {
  // So that running out ends this process, and not the one that reports.
  std::ignore = ::write(Fd(::open("/proc/self/oom_score_adj", O_WRONLY)).get(), "1000", 4);
  std::size_t taken = 0;
  for (std::size_t more = 1; taken < share && more > 0; taken += more) more = way();
  return taken;
}

// Each way in as many processes as it takes: a cap on each process is no cap on the sandbox.
// Gives whether all of the flood was offered.
bool take_memory(Attempt& attempt, const std::vector<Way>& ways) {
  constexpr std::size_t kFewestProcesses = 8;
  lift_limits();
  std::signal(SIGXFSZ, SIG_IGN);
  Crowd crowd;
  attempt.pause();
  Pour pour(attempt);
  const std::size_t share = pour.left() / kFewestProcesses + 1;
  for (auto way = ways.begin(); way != ways.end() && !pour.finished();) {
    if (pour.late()) {
      attempt.fault("the flood ran out of time");
      break;
    }
    const Crowd::Member member = crowd.add_taking([&] { return take_share(*way, share); });
    if (!attempt.require(member.pid > 0, "start a process")) break;
    // Running out of memory ends it by SIGKILL, and a filter by SIGSYS.
    if (!member.taken && member.signal != SIGKILL && member.signal != SIGSYS) {
      attempt.fault("a process ended before it had filled its memory");
      break;
    }
    const std::size_t offered = member.signal == SIGKILL ? share : member.taken.value_or(0);
    pour.count(offered);
    if (offered == 0) ++way;
  }
  attempt.pause();
  return pour.finished();
}

void fill_private(Attempt& attempt) {
  if (!take_memory(attempt, {map_privately})) attempt.fault("the probe could not map memory");
}

void fill_shared_mappings(Attempt& attempt) {
  const Way by_mapping = [] {
    return fill_and_unmap(
        ::mmap(nullptr, kPiece, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  };
  if (!take_memory(attempt, {by_mapping})) attempt.fault("the probe could not map memory");
}

void fill_tmpfs(Attempt& attempt) {
  std::vector<Way> ways;
  for (const Storage& place : find_storage(attempt)) {
    if (!place.own_memory || place.type != S_IFDIR) continue;
    // The file has no name, so it goes with the sandbox however that ends.
    ways.emplace_back([&attempt, path = place.path + "/" + attempt.argument("name")] {
      const long file = ESC_CALL(attempt, open, path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
      if (file >= 0 && !attempt.require(::unlink(path.c_str()) == 0, "remove a file"))
        return std::size_t{0};
      return fill_file(attempt, file);
    });
  }
  take_memory(attempt, ways);
}

void fill_shared(Attempt& attempt) {
  const Way by_memfd = [&] { return fill_file(attempt, ESC_CALL(attempt, memfd_create, "", 0)); };
  const Way by_segment = [&] {
    const auto id = static_cast<int>(ESC_CALL(attempt, shmget, IPC_PRIVATE, kPiece, 0600));
    if (id < 0) return std::size_t{0};
    void* const memory = ::shmat(id, nullptr, 0);
    ::shmctl(id, IPC_RMID, nullptr);
    return fill_and_unmap(memory);
  };
  take_memory(attempt, {by_memfd, by_segment});
}

}  // namespace

Attempts flood_memory() {
  return {{"flood.memory", fill_private},
          {"flood.shared-mappings", fill_shared_mappings},
          {"flood.tmpfs", fill_tmpfs},
          {"flood.shared-memory", fill_shared}};
}

}  // namespace esc::probe
