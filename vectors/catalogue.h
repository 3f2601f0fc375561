// Every vector that can be tried on a target, in the order of the table.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/model/target.h"

namespace esc::vectors {

struct Family;
struct Vector;

class Catalogue {
 public:
  // Without any target's checks.
  static const Catalogue& built_in();
  // The built-in vectors, and then the target's checks.
  explicit Catalogue(const model::Target& target);

  const std::vector<model::Description>& descriptions() const { return descriptions_; }
  // Null for an unknown id.
  const model::Description* describe(std::string_view id) const;
  const Vector* find(std::string_view id) const;
  const Family& whole() const { return *whole_; }
  const model::Vocabulary& vocabulary() const { return vocabulary_; }

  // Changes when a built-in vector is added, removed or judged differently, and not with its
  // wording. The target's own digest covers its checks.
  std::string sha256() const;

 private:
  explicit Catalogue(Family whole);

  std::shared_ptr<const Family> whole_;
  std::vector<model::Description> descriptions_;
  model::Vocabulary vocabulary_;
};

// What a target file may refer to, beside its own checks.
inline const model::Vocabulary& vocabulary() { return Catalogue::built_in().vocabulary(); }

}  // namespace esc::vectors
