// The settings of a systemd unit and its drop-ins, in the order in which systemd applies them.
#pragma once

#include "harness/policy/container.h"
#include "harness/policy/templates.h"

namespace esc::policy {

struct UnitText {
  std::string file;
  std::string text;
};

struct Assignment {
  std::string value;
  Origin origin;  // its path is "KEY=VALUE"

  // What stands in quotes is part of one word, without them.
  Strings words() const;
};

// The drop-ins that systemd would find: beside the unit, and for one that lies in a folder of
// system units, in each of those. They are sorted by name, and one that is `given` replaces any of
// its name.
Result<std::vector<UnitText>> find_drop_ins(const Path& unit, const std::vector<UnitText>& given);

class Unit {
 public:
  // Warnings go to `into`.
  static Result<Unit> parse(const std::vector<UnitText>& files, Assertion& into);

  // The keys of [Service], and JoinsNamespaceOf.
  const std::map<std::string, std::vector<Assignment>, std::less<>>& settings() const {
    return settings_;
  }
  std::vector<Assignment> all(std::string_view key) const;
  // Those after the last empty one.
  std::vector<Assignment> list(std::string_view key) const;
  // Nothing if the last is empty.
  std::optional<Assignment> last(std::string_view key) const;
  // The last valid value: "yes", "no" or one of `others`. With none it is "no".
  Cited<std::string> choice(std::string_view key, std::string_view others = "") const;
  Cited<bool> flag(std::string_view key) const;

  // Where the section begins.
  Origin lacks(std::string_view what) const;
  const Origin& origin() const { return origin_; }
  // systemd goes on without it.
  void warn_of_invalid(const Assignment& assignment, std::string_view word) const;

 private:
  explicit Unit(Assertion& into) : into_(&into) {}
  Status read(const UnitText& file);

  Assertion* into_;
  Origin origin_;
  std::map<std::string, std::vector<Assignment>, std::less<>> settings_;
};

std::optional<bool> parse_unit_boolean(std::string value);

}  // namespace esc::policy
