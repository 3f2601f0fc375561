#include <sys/sysmacros.h>

#include "probe/device_nodes.h"

namespace esc::probe {
namespace {

// A launch has room for only so many records.
void note_items(Attempt& attempt, const std::vector<std::string>& items) {
  constexpr std::size_t kMostItems = 1000;
  if (items.size() > kMostItems)
    return attempt.fault("the sandbox has more than " + std::to_string(kMostItems));
  for (std::size_t index = 0; index < items.size(); ++index)
    attempt.note(std::to_string(index), items[index]);
}

void devices(Attempt& attempt) {
  constexpr unsigned kTerminals = 136;  // the kernel numbers them as they are opened
  std::vector<std::string> items;
  for (const auto& [path, block, number] : device_nodes(attempt)) {
    const bool terminal = !block && major(number) == kTerminals;
    const bool mask = !block && number == makedev(1, 3) && !path.ends_with("/null");
    if (mask || (terminal && path.ends_with("/" + std::to_string(minor(number))))) continue;
    // The number goes first, since a long record loses its end.
    items.push_back((block ? "b " : "c ") + std::to_string(major(number)) + ":" +
                    (terminal ? "*" : std::to_string(minor(number))) + " " + path);
  }
  note_items(attempt, items);
}

void variables(Attempt& attempt) {
  std::vector<std::string> names;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (const std::size_t end = variable.find('='); end != 0 && end != variable.npos)
      names.emplace_back(variable.substr(0, end));
  }
  note_items(attempt, names);
}

}  // namespace

Attempts exposure_names() {
  return {{"exposure.devices", devices}, {"exposure.variables", variables}};
}

}  // namespace esc::probe
