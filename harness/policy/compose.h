// Compose files, as `docker compose` runs them, and what `docker inspect` prints of containers.
#pragma once

#include "harness/policy/workloads.h"

namespace esc::policy {

// A malformed value is recorded in the node's document.
Workloads read_compose(const sys::Node& root, Assertion& into);
Workloads read_docker_inspect(const sys::Node& root, Assertion& into);

inline constexpr std::string_view kDockerImage = "/var/lib/docker";

}  // namespace esc::policy
