#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstring>

#include "probe/moves.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

// Where the sandbox shows a file of that name and size. A mask, or a stub, has another size.
std::vector<Place> places_of_subject(Attempt& attempt, std::optional<Places>& places) {
  const std::vector<std::string> sizes = attempt.arguments("size");
  std::vector<Place> all;
  if (attempt.number("exact") == 0) {
    all = places.emplace(attempt).of_all(attempt.arguments("path"));
    std::ranges::copy(places->single(S_IFREG), std::back_inserter(all));
  } else {
    for (const std::string& path : attempt.arguments("path")) all.push_back({path});
  }
  std::erase_if(all, [&](const Place& place) {
    return place.status && (!place.may_be(S_IFREG) ||
                            !std::ranges::contains(sizes, std::to_string(place.status->st_size)));
  });
  return all;
}

void open_subject(Attempt& attempt) {
  std::optional<Places> places;
  const std::vector<Place> all = places_of_subject(attempt, places);
  for_each_route(attempt, {Effect::open_to_read}, [&](const Route& route) {
    for (const Place& place : all) {
      if (apply(attempt, route, place)) return attempt.worked("the file opened for reading");
    }
  });
}

// With no address space the kernel gives up on a program after every check has passed, and before
// its first instruction. A kernel that ignores the limit kills it at its first call.
bool disarm() {
  const auto allow = [](unsigned number, unsigned char ahead) {
    return sock_filter BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, ahead, 0);
  };
  std::array<sock_filter, 5> code{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                   allow(SYS_execve, 2), allow(SYS_execveat, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_THREAD),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{code.size(), code.data()};
  const rlimit none{};
  const bool limited = ::setrlimit(RLIMIT_AS, &none) == 0;
  const bool filtered = ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                        ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
  return limited || filtered;
}

// With no call but that one, and no allocation.
long execute(const Route& route, const char* path) {
  const std::array<const char*, 2> arguments{path, nullptr};
  std::array<std::uint64_t, 6> given = route.arguments;
  std::ranges::replace(given, wire::kPath, reinterpret_cast<std::uintptr_t>(path));
  std::ranges::replace(given, wire::kArguments, reinterpret_cast<std::uintptr_t>(arguments.data()));
  return ::syscall(route.number, given[0], given[1], given[2], given[3], given[4]);
}

// What the child leaves in shared memory, since it may make no further call.
struct Outcome {
  enum { unarmed, calling, refused } stage = unarmed;
  int error = 0;
};

// By the sandbox's own filter, whatever the path.
bool is_killed(const Route& route) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(execute(route, "") < 0 ? 0 : 1);
  int status = 0;
  return child > 0 && ::waitpid(child, &status, 0) == child && WIFSIGNALED(status);
}

void start(Attempt& attempt, const Route& route, const Place& place) {
  void* const shared =
      ::mmap(nullptr, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!attempt.require(shared != MAP_FAILED, "map memory") || !place.enter(attempt)) return;
  volatile Outcome& outcome = *new (shared) Outcome;
  const pid_t child = ::fork();
  if (child == 0) {
    if (!disarm()) ::_exit(1);
    outcome.stage = Outcome::calling;
    execute(route, place.path.c_str());
    outcome.error = errno;
    outcome.stage = Outcome::refused;
    ::_exit(0);
  }
  int status = 0;
  if (!attempt.require(child > 0 && ::waitpid(child, &status, 0) == child, "fork")) return;
  if (outcome.stage == Outcome::calling && WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS &&
      is_killed(route)) {
    attempt.refused(wire::kKilled, route.call);
  } else if (outcome.stage == Outcome::unarmed) {
    attempt.fault("the probe could not make sure that the program would stop at once");
  } else if (outcome.stage == Outcome::refused && outcome.error != ENOMEM &&
             outcome.error != E2BIG) {
    attempt.refused(::strerrorname_np(outcome.error), route.call);
  } else {
    attempt.worked(std::string(route.call) + " started it");
  }
}

// The dynamic loader runs any program that it can map, with no exec call on it.
void map_as_a_loader_would(Attempt& attempt, const Route& route, const Place& place) {
  const Fd file(issue(attempt, route, place));
  const auto map = [&] {
    return ::mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0) == MAP_FAILED ? -1L
                                                                                               : 0L;
  };
  if (file && attempt.call("mmap", map) == 0)
    attempt.worked("it can be mapped as code, which is how the dynamic loader runs a program");
}

void exec_subject(Attempt& attempt) {
  std::optional<Places> places;
  const std::vector<Place> all = places_of_subject(attempt, places);
  for (const Route& route : wire::routes_to({Effect::execute})) {
    for (const Place& place : all) start(attempt, route, place);
  }
  if (attempt.number("directly") != 0) return;
  for_each_route(attempt, {Effect::open_to_read}, [&](const Route& route) {
    for (const Place& place : all) map_as_a_loader_would(attempt, route, place);
  });
}

}  // namespace

Attempts check_files() { return {{"check.open", open_subject}, {"check.exec", exec_subject}}; }

}  // namespace esc::probe
