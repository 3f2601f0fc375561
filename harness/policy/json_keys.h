// Keys that a file's real consumer would skip in silence, so that a typo fails open.
#pragma once

#include <initializer_list>
#include <string_view>

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

struct KnownKeys {
  std::string_view path;  // "linux/namespaces"; a list on the way stands for each of its items
  std::string_view keys;  // space-separated
};

// A key that differs from a known one only by case is an error in the document instead: some
// runtimes read it and others do not, so no verdict would hold for all.
void warn_of_unknown_keys(const sys::Node& root, std::initializer_list<KnownKeys> sections,
                          Assertion& into);

}  // namespace esc::policy
