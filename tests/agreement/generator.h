// Random policies under which a sandbox still starts. The same seed gives the same policy.
#pragma once

#include <nlohmann/json.hpp>
#include <random>

#include "harness/sys/text.h"

namespace esc::tests {

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  // It has the keys of every engine, so that consumers differ on it.
  nlohmann::json profile();
  // A variation of `sound`, the reference container's. Some need real root.
  nlohmann::json container(nlohmann::json sound, bool real_root);
  // A variation of `sound`, the libvirt template's.
  std::string domain(const std::string& sound);

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  std::string any(std::string_view words);
  // Each of the words, but for one in `count`.
  Strings most(const Strings& words, unsigned count);
  Strings some(std::string_view words);

  nlohmann::json rule(const Strings& calls, std::string_view action);
  nlohmann::json socket_rule(std::string_view action);
  void vary_process(nlohmann::json& process);
  void vary_mounts(nlohmann::json& mounts, bool real_root);
  void vary_devices(nlohmann::json& system);

  std::mt19937 random_;
};

}  // namespace esc::tests
