// {name} in a target's strings. "{{name}}" stands for the text "{name}"; other braces, as in a
// shell's ${name} or in JSON, are ordinary characters.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "harness/sys/text.h"

namespace esc::target {

using Values = std::map<std::string, std::string, std::less<>>;

// Those that any string of a target may hold. {command} is for `launch`, and hooks add their own.
const Strings& common_placeholders();

// Those whose values are places in every lab. `folder` is the target file's.
Values lab_values(const std::string& folder);

Strings placeholders_in(std::string_view text);
bool mentions(const Strings& words, std::string_view placeholder);
// A placeholder with no value stays as it is.
std::string expand(std::string_view text, const Values& values);
Strings expand_all(const Strings& words, const Values& values);

}  // namespace esc::target
