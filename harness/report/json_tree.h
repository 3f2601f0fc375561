// For the few files that build JSON for output. Nothing else includes it, as it is slow to
// compile.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/report/wording.h"

namespace esc::report {

using Json = nlohmann::ordered_json;

inline Json text(std::string_view value) { return printable_lines(value); }

inline Json texts(const Strings& values) {
  Json list = Json::array();
  for (const std::string& value : values) list.push_back(text(value));
  return list;
}

inline std::string dump(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace esc::report
