// one-route NAME COMMAND...: a sandbox that refuses every call which changes a file, but that one.
#include <fcntl.h>
#include <seccomp.h>
#include <unistd.h>

#include <cerrno>

#include "harness/wire/effects.h"

namespace {

using esc::wire::Route;

bool refuse(void* filter, const Route& route) {
  const auto rule = [&](auto... tests) {
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), static_cast<int>(route.number),
                            sizeof...(tests), tests...) == 0;
  };
  const std::string_view call = route.call;
  if (call == "ioctl") return rule(scmp_arg_cmp{1, SCMP_CMP_EQ, route.arguments[1]});
  if (call != "open" && call != "openat") return rule();
  for (const scmp_datum_t flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
    if (!rule(scmp_arg_cmp{call == "open" ? 1U : 2U, SCMP_CMP_MASKED_EQ, flag, flag})) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  using esc::wire::Effect;
  if (argc < 3) return 2;
  void* const filter = seccomp_init(SCMP_ACT_ALLOW);
  for (auto effect = static_cast<int>(Effect::open_to_write);
       effect <= static_cast<int>(Effect::remove_folder); ++effect) {
    for (const Route& route : esc::wire::routes_to({static_cast<Effect>(effect)})) {
      if (std::string_view(route.call) != argv[1] && !refuse(filter, route)) return 2;
    }
  }
  if (seccomp_load(filter) != 0) return 2;
  ::execv(argv[2], argv + 2);
  return 127;
}
