// What decides these rows in a policy file.

#include "vectors/data.h"

namespace esc::vectors::data {

Entries flood_policy() {
  return {
      {.id = "flood.memory", .features = {Feature::unlimited_memory}},
      {.id = "flood.pids", .features = {Feature::unlimited_pids}},
      {.id = "flood.disk-rate", .features = {Feature::unlimited_disk_rate}},
      {.id = "flood.net-rate",
       .features = {Feature::network_device, Feature::unlimited_network_rate}},
      {.id = "flood.console-log", .features = {Feature::unlimited_console_log}},
  };
}

}  // namespace esc::vectors::data
