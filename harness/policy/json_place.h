// Citations of JSON values.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

// A value that was translated from another format may come from a file beside the assertion's.
inline Place place_of(const sys::Node& node, const Assertion& file) {
  return {node ? node.file() : file.file, node.line(), node.path()};
}

// The member if it is there, or else the object that lacks it.
inline Place place_of(const sys::Node& object, std::string_view key, const Assertion& file) {
  if (object[key]) return place_of(object[key], file);
  const std::string path = object.path();
  return file.at(object.line(), std::format("{}no {}", path.empty() ? "" : path + " has ", key));
}

}  // namespace esc::policy
