// One-fault variants of a target, from the files mutants/*.json beside it.
#pragma once

#include "harness/model/target.h"

namespace esc::target {

struct Mutant {
  std::string fault;
  Strings opens;  // globs; every row that they match must be open
  Strings may;    // globs; rows that the same fault may open, or leave unmeasurable, too
  Strings only;   // globs; if any, the run is cut down to these rows and those of `opens`
  model::LabKind lab = model::LabKind::ns;
  std::optional<wire::Arch> arch;  // the only one on which it can be run
  std::string text;                // the target file, with the fault
};

Result<std::vector<Mutant>> load_mutants(const model::Target& sound,
                                         const model::Vocabulary& vocabulary);
Result<model::Target> apply(const model::Target& sound, const Mutant& mutant,
                            const model::Vocabulary& vocabulary);

}  // namespace esc::target
