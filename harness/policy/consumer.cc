#include "harness/policy/consumer.h"

#include <format>

#include <algorithm>

namespace esc::policy {

Consumers find_consumers(std::optional<Runtime> named, const Engines& engines) {
  if (named == Runtime::docker || named == Runtime::containerd) return {{*named, Runtime::runc}};
  if (named == Runtime::podman || named == Runtime::cri_o) {
    return {{*named, Runtime::runc}, {*named, Runtime::crun}};
  }
  Consumers consumers;
  for (const Runtime engine : engines) {
    for (const Runtime runtime : {Runtime::runc, Runtime::crun}) {
      if (named.value_or(runtime) == runtime) consumers.push_back({engine, runtime});
    }
  }
  return consumers;
}

bool may_run_on(Runtime runtime, std::optional<Runtime> named) {
  return std::ranges::contains(find_consumers(named), runtime, &Consumer::runtime);
}

Strings default_capabilities(Runtime engine) {
  std::string list =
      "CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_KILL CAP_NET_BIND_SERVICE CAP_SETGID "
      "CAP_SETPCAP CAP_SETUID";
  if (engine == Runtime::cri_o) return sys::split(list);
  list += " CAP_SETFCAP CAP_SYS_CHROOT";
  if (engine == Runtime::podman) return sys::split(list);
  return sys::split(list + " CAP_AUDIT_WRITE CAP_MKNOD CAP_NET_RAW");
}

std::string describe(Consumers some, const Consumers& all) {
  const Consumers given = some;
  Strings words;
  for (const std::string& name : sys::all_names<Runtime>()) {
    const auto has_it = [&](const Consumer& consumer) {
      return sys::name_of(consumer.engine) == name || sys::name_of(consumer.runtime) == name;
    };
    const bool whole = std::ranges::count_if(given, has_it) == std::ranges::count_if(all, has_it);
    if (whole && std::erase_if(some, has_it) != 0) words.push_back(name);
  }
  for (const auto& [engine, runtime] : some) {
    words.push_back(std::format("{} with {}", sys::name_of(engine), sys::name_of(runtime)));
  }
  if (words.size() < 2) return sys::join(words, "");
  return sys::join({words.begin(), words.end() - 1}, ", ") + " or " + words.back();
}

}  // namespace esc::policy
