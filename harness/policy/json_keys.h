// The keys that a reader of JSON understands. Any other is a typo that fails open, or a setting
// of a later version.
#pragma once

#include <initializer_list>
#include <string_view>

#include "harness/policy/unmodelled.h"
#include "harness/sys/document.h"

namespace esc::policy {

struct KnownKeys {
  std::string_view path;  // "linux/namespaces"; a list on the way stands for each of its items
  std::string_view keys;  // space-separated
  Reach reach = Reach::everything;  // of any other key there
};

// Warns of each unknown key, and leaves what it could affect undecided, so call this last. Keys
// that stand for comments pass. A key that differs from a known one only by case is an error in the
// document: some runtimes read it and others do not, so no verdict would hold for all.
void check_known_keys(const sys::Node& root, std::initializer_list<KnownKeys> sections,
                      Assertion& into);

// The same for one object. It gives the first unknown key, and leaves the rest to the caller.
MaybeRuling find_unknown_key(const sys::Node& object, std::string_view keys, Assertion& into);

}  // namespace esc::policy
