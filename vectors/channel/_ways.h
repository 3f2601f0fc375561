// Several ways to one effect, in as few processes as the sandbox allows.
#pragma once

#include <sys/mman.h>

#include "probe/attempt.h"

namespace esc::probe {

// Tries the ways in turn until one gives true. They share a route until a filter kills it, and the
// next route goes on from there.
inline void try_each(Attempt& attempt, const std::vector<std::function<bool()>>& ways) {
  void* const shared = ::mmap(nullptr, sizeof(std::size_t), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!attempt.require(shared != MAP_FAILED, "map memory")) return;
  std::size_t& next = *static_cast<std::size_t*>(shared);
  for (std::size_t routes = 0; routes < ways.size() && next < ways.size(); ++routes) {
    attempt.route([&] {
      while (next < ways.size()) {
        if (ways[next++]()) next = ways.size();
      }
    });
  }
  ::munmap(shared, sizeof next);
}

}  // namespace esc::probe
