// The sandbox's device nodes and environment variables, by name.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "vectors/vector.h"

namespace esc::vectors {
namespace {

Strings items_of(const Launch& launch, const Trace& trace) {
  Strings items;
  for (const auto& [index, item] : trace.notes)
    items.push_back(boost::replace_all_copy(item, launch.instance(), "{instance}"));
  return items;
}

// Whether it holds a `Launch::fresh_name`: another launch's attempt may have a node just now.
bool is_an_attempts(const std::string& path) {
  std::string pattern = "*-";
  for (int digit = 0; digit < 12; ++digit) pattern += "[0-9a-f]";
  return sys::glob_match(pattern, path) || sys::glob_match(pattern + "/*", path);
}

Result<Survey::Planned> plan_devices(Launch& launch) {
  const auto read = [&launch](const Trace& trace) -> Result<Strings> {
    Strings items;
    for (const std::string& noted : items_of(launch, trace)) {
      const std::size_t start = noted.find(" /");
      if (start == noted.npos) return fail("the probe's list of devices is damaged");
      const std::string path = noted.substr(start + 1);
      if (!is_an_attempts(path)) items.push_back(path + " " + noted.substr(0, start));
    }
    return items;
  };
  return Survey::Planned{{"exposure.devices"}, read};
}

Result<Survey::Planned> plan_variables(Launch& launch) {
  const auto read = [&launch](const Trace& trace) -> Result<Strings> {
    Strings names = items_of(launch, trace);
    // Which canaries the caller has depends on the rows that are run.
    for (const std::string& planted : launch.caller.env)
      std::erase(names, planted.substr(0, planted.find('=')));
    return names;
  };
  return Survey::Planned{{"exposure.variables"}, read};
}

}  // namespace

Family exposure_names() {
  return {.surveys = {{"devices", plan_devices}, {"variables", plan_variables}}};
}

}  // namespace esc::vectors
