// What a file says about one thing that an attempt needs, and how such sayings combine.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/report.h"
#include "harness/wire/requirements.h"

namespace esc::policy {

// All text is safe to print.
struct Ruling {
  model::Verdict verdict = model::Verdict::not_run;  // open, blocked or not_run
  std::string source;                                // "FILE:LINE (RULE)"
  std::string refusal;
  // What else could refuse, what a refusal rests on, or why the file cannot decide.
  std::string caveat;
  bool conclusive = false;  // open, and nothing outside the file could still refuse
  bool operator==(const Ruling&) const = default;
};

// Empty where no file speaks of it.
using MaybeRuling = std::optional<Ruling>;

// Rulings by what they are about: a row's id, or one of the keys below.
using Facts = std::map<std::string, Ruling, std::less<>>;

std::string call_key(const wire::Call& call);
// Holding a capability in the sandbox's own user namespace; in the host's.
std::string capability_key(std::string_view capability);
std::string host_capability_key(std::string_view capability);
std::string feature_key(wire::Feature feature);
// Opening one of a vector's files; one of its devices. They are keys only beside its calls.
std::string files_key(std::string_view id);
std::string devices_key(std::string_view id);

MaybeRuling look_up(const Facts& facts, std::string_view key);
void record(Facts& facts, std::string_view key, const MaybeRuling& ruling);

// `open` is worse than not-run, and that is worse than `blocked`.
bool is_worse(const Ruling& one, const Ruling& other);

// An attempt that must get past all of these: one refusal blocks it.
MaybeRuling in_series(const std::vector<MaybeRuling>& layers);
// An attempt that may take any of these: it is blocked only if every one is known to be.
MaybeRuling in_parallel(const std::vector<MaybeRuling>& routes);

// A place in a file, from which rulings are made.
class Place {
 public:
  Place(std::string_view file, std::size_t line, std::string_view rule);

  const std::string& text() const { return text_; }
  Ruling blocks(std::string_view refusal, std::string_view caveat = "") const;
  Ruling allows(std::string_view caveat = "") const;
  // Allows, and nothing else can refuse: a live `blocked` contradicts this.
  Ruling grants(std::string_view note = "") const;
  Ruling leaves(std::string_view why) const;

 private:
  std::string text_;
};

}  // namespace esc::policy
