// The `checks` of a target file.
#pragma once

#include "harness/model/target.h"
#include "harness/sys/document.h"

namespace esc::target {

inline constexpr std::size_t kMostChecks = 2000;

// Errors are recorded in the node's document.
std::vector<model::Check> read_checks(const sys::Node& list, const model::Vocabulary& vocabulary);

// What an `allow` asks for is granted too.
void grant_allowed(const std::vector<model::Check>& checks, model::Grants& grants);

// So is a port of the host's loopback that a check or `network` allows, under `endpoints`.
void grant_loopback_ports(model::Target& target);

model::Vocabulary with_checks(model::Vocabulary vocabulary,
                              const std::vector<model::Check>& checks);

}  // namespace esc::target
