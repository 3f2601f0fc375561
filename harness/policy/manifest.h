// Files that describe containers in YAML or JSON.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/policy/templates.h"
#include "harness/sys/document.h"

namespace esc::policy {

// Kubernetes, Compose or `docker inspect`, by what each requires at the top.
std::optional<Format> recognise_manifest(const sys::Node& root);
// The first two, before the text is parsed.
std::optional<Format> recognise_yaml(const std::vector<Line>& lines);

// For an assertion that has one of those formats.
Status read_manifest(const std::vector<sys::Document>& documents, Assertion& into);
Status read_yaml_manifest(Assertion& into);

}  // namespace esc::policy
