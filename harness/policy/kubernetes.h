// Kubernetes manifests: Pods, what holds a Pod template, lists, and SeccompProfile resources.
#pragma once

#include "harness/policy/workloads.h"

namespace esc::policy {

// A malformed value is recorded in its document.
Workloads read_kubernetes(const std::vector<sys::Document>& documents, Assertion& into);

// Adds a container for each of a Pod's. `pod` has "spec", and may have "metadata".
void read_pod(const sys::Node& pod, const MaybeRuling& doubt, Workloads& workloads,
              Assertion& into);

}  // namespace esc::policy
