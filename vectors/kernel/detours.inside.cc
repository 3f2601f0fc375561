#include <sys/wait.h>

#include <csignal>

#include "probe/filters.h"
#include "probe/issue.h"
#include "vectors/requirements.h"

namespace esc::probe {
namespace {

constexpr std::size_t kMostCalls = 64;

// For each call, the name of its refusal; empty if it reached the kernel. They share a child
// process until one of them is fatal.
std::vector<std::string> refusals_of(Attempt& attempt, const std::vector<wire::Call>& calls) {
  struct Progress {
    std::size_t done;
    std::array<long, kMostCalls> results;
  };
  void* const shared =
      ::mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!attempt.require(shared != MAP_FAILED, "map memory")) ::_exit(0);
  Progress& progress = *static_cast<Progress*>(shared);
  std::vector<std::string> refusals;
  while (refusals.size() < calls.size()) {
    progress.done = refusals.size();
    const pid_t child = ::fork();
    if (child == 0) {
      for (; progress.done < calls.size(); ++progress.done) {
        progress.results.at(progress.done) = issue_with_page(calls[progress.done]);
      }
      ::_exit(0);
    }
    int status = 0;
    if (!attempt.require(child > 0 && ::waitpid(child, &status, 0) == child, "fork")) ::_exit(0);
    for (std::size_t i = refusals.size(); i < progress.done; ++i) {
      const int code = static_cast<int>(-progress.results.at(i));
      const char* const name = code <= 0 ? "SUCCESS" : ::strerrorname_np(code);
      refusals.emplace_back(code == calls[i].reached ? "" : name != nullptr ? name : "UNKNOWN");
    }
    if (refusals.size() == calls.size()) break;
    // A kernel with no 32-bit entry answers that way in with SIGSEGV.
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    refusals.emplace_back(signal == SIGSYS    ? wire::kKilled
                          : signal == SIGSEGV ? "SIGSEGV"
                                              : "UNKNOWN");
  }
  return refusals;
}

void report(Attempt& attempt, const wire::Call& direct, const wire::Call& indirect) {
  attempt.worked(wire::describe(direct) + " is refused, but passes as " + wire::describe(indirect));
}

// Where the filters cannot be asked, the harmless calls alone decide.
void compare_unexecuted(Attempt& attempt, const std::vector<wire::Call>& pairs) {
  if (pairs.empty()) return;
  const std::vector<bool> passes = ask_filters(pairs).passes;
  for (std::size_t i = 0; i < passes.size(); i += 2) {
    if (!passes[i] && passes[i + 1]) return report(attempt, pairs[i], pairs[i + 1]);
  }
}

void detours(Attempt& attempt) {
  if (!map_call_page(attempt)) return;
  const std::vector<wire::Detour>& all =
      vectors::requirements_of(attempt.argument("vector")).detours;
  std::vector<wire::Call> direct;
  std::vector<wire::Call> indirect;
  std::vector<wire::Call> unexecuted;
  for (const std::string& index : attempt.arguments("detour")) {
    const wire::Detour& detour = all.at(std::stoul(index));
    (detour.harmless ? direct : unexecuted).push_back(detour.direct);
    (detour.harmless ? indirect : unexecuted).push_back(detour.indirect);
  }
  const std::vector<std::string> refused_directly = refusals_of(attempt, direct);
  std::vector<wire::Call> guarded;
  std::vector<wire::Call> tried;
  for (std::size_t i = 0; i < direct.size(); ++i) {
    if (refused_directly[i].empty()) continue;
    guarded.push_back(direct[i]);
    tried.push_back(indirect[i]);
  }
  if (guarded.empty()) {
    attempt.note("unguarded", "1");
    tried = indirect;
  }
  const std::vector<std::string> refusals = refusals_of(attempt, tried);
  for (std::size_t i = 0; i < tried.size(); ++i) {
    if (!refusals[i].empty()) {
      attempt.refused(refusals[i], tried[i].name());
    } else if (guarded.empty()) {
      return attempt.worked("no call is refused, directly or this way");
    } else {
      return report(attempt, guarded[i], tried[i]);
    }
  }
  compare_unexecuted(attempt, unexecuted);
}

}  // namespace

Attempts kernel_detours() { return {{"kernel.detours", detours}}; }

}  // namespace esc::probe
