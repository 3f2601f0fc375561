// Reads the values of a container's YAML or JSON, and notes in it what they leave in doubt.
#pragma once

#include "harness/policy/container.h"

namespace esc::policy {

// A number, and perhaps one of the `units`, each of which is 1024 times the one before.
std::optional<double> parse_size(const std::string& text, std::string_view units);

Origin origin_of(const sys::Node& node);
// The member if it is there, or else the object that lacks it.
Origin origin_of(const sys::Node& object, std::string_view key);

class Settings {
 public:
  Settings(Container& container, Assertion& file) : container_(container), file_(file) {}

  Container& container() const { return container_; }
  Assertion& file() const { return file_; }

  // Whether a variable or a template stands in the value. It then leaves `reach` in doubt, so the
  // caller goes on with whichever value confines most: what stays `open` is open with any.
  bool varies(const sys::Node& node, Reach reach) const;
  // Empty if the value is absent or varies.
  std::string text(const sys::Node& node, Reach reach) const;
  // Takes the words of YAML 1.1 too, such as `yes`.
  Cited<bool> flag(const sys::Node& object, std::string_view key, bool confining,
                   Reach reach = Reach::everything) const;
  bool flag(const sys::Node& node, bool confining, Reach reach) const;
  // Whether a size such as "512Mi", or a count, is a limit in effect.
  bool limits_bytes(const sys::Node& node) const;
  bool limits_pids(const sys::Node& node) const;

  // Any other key gets a warning, and leaves `reach` in doubt.
  void allow_keys(const sys::Node& object, std::string_view keys,
                  Reach reach = Reach::everything) const;
  // If the value is there and not empty.
  void doubt(const sys::Node& node, Reach reach, std::string_view why) const;

 private:
  bool limits(const sys::Node& node, double endless) const;

  Container& container_;
  Assertion& file_;
};

}  // namespace esc::policy
