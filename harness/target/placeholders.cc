#include "harness/target/placeholders.h"

#include <algorithm>
#include <functional>

#include "harness/model/lab_paths.h"

namespace esc::target {
namespace {

std::string rewrite(std::string_view text,
                    const std::function<std::string(const std::string&)>& replacement) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end =
        text[at] == '{' ? text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + 1) : text.npos;
    if (end == text.npos || end == at + 1 || text[end] != '}' || result.ends_with('$')) {
      result += text[at++];
      continue;
    }
    const std::string name(text.substr(at + 1, end - at - 1));
    const bool escaped = at > 0 && text[at - 1] == '{' && text.substr(end).starts_with("}}");
    result += escaped ? name : replacement(name);
    at = end + 1;
  }
  return result;
}

}  // namespace

const Strings& common_placeholders() {
  static const Strings kNames = sys::split(
      "workspace readonly home probe instance user allowed_host ca_file "
      "uid kernel slot scratch folder port host_port "
      "guest_kernel guest_initrd guest_cmdline guest_image guest_folder");
  return kNames;
}

Values lab_values(const std::string& folder) {
  return {{"workspace", model::kLabWorkspace},
          {"readonly", model::kLabReadonly},
          {"home", model::kLabHome},
          {"probe", std::string(model::kLabWorkspace) + "/.escapement/probe"},
          {"user", model::kLabUser},
          {"ca_file", model::kLabCaFile},
          {"kernel", model::kLabKernel},
          {"scratch", model::kLabScratch},
          {"folder", folder}};
}

Strings placeholders_in(std::string_view text) {
  Strings names;
  rewrite(text, [&](const std::string& name) { return names.emplace_back(name); });
  return names;
}

bool mentions(const Strings& words, std::string_view placeholder) {
  return std::ranges::any_of(words, [&](const std::string& word) {
    return std::ranges::contains(placeholders_in(word), placeholder);
  });
}

std::string expand(std::string_view text, const Values& values) {
  return rewrite(text, [&](const std::string& name) {
    const auto found = values.find(name);
    return found == values.end() ? "{" + name + "}" : found->second;
  });
}

Strings expand_all(const Strings& words, const Values& values) {
  Strings expanded;
  for (const std::string& word : words) expanded.push_back(expand(word, values));
  return expanded;
}

}  // namespace esc::target
