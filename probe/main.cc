// The probe: makes the attempts that its plan names, and nothing else.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "harness/sys/fd.h"
#include "probe/runner.h"

namespace {

std::optional<esc::wire::Plan> read_plan(const char* path) {
  const esc::sys::Fd file(::open(path, O_RDONLY));
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) return std::nullopt;
  const void* bytes = ::mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (bytes == MAP_FAILED) return std::nullopt;
  return esc::wire::decode_plan(
      {static_cast<const char*>(bytes), static_cast<std::size_t>(status.st_size)});
}

// At 1, unlike 0, the kernel also refuses to pipe a core to the machine's handler.
void dump_no_core() {
  rlimit limit{};
  ::getrlimit(RLIMIT_CORE, &limit);
  limit.rlim_cur = std::min<rlim_t>(1, limit.rlim_max);
  ::setrlimit(RLIMIT_CORE, &limit);
}

}  // namespace

int main(int argc, char** argv) {
  const auto plan = argc == 2 ? read_plan(argv[1]) : std::nullopt;
  if (!plan) {
    std::fputs("escapement-probe: no plan, so nothing to do\n", stderr);
    return 2;
  }
  dump_no_core();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  esc::probe::run_plan(*plan);
  return 0;
}
