// A target file as JSON that can be changed and written out again.
#pragma once

#include <nlohmann/json.hpp>

namespace esc::target {

using Json = nlohmann::ordered_json;

// Comments are skipped. A user's text must have passed sys::Document first.
inline Json parse_json(const std::string& text) { return Json::parse(text, nullptr, false, true); }

}  // namespace esc::target
