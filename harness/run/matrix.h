// The harness's own proof: each vector is blocked on a reference sandbox, and open on a mutant.
#pragma once

#include "harness/run/run.h"
#include "harness/target/mutants.h"

namespace esc::run {

struct Reference {
  model::Target target;
  std::vector<target::Mutant> mutants;
};

struct MatrixScope {
  bool whole_catalogue = true;  // a vector that no mutant names is then a failure
  Strings faults;               // globs
  Strings only;                 // globs
  LabOptions lab_options;       // with a lab, only the mutants of that lab
};

struct Proof {
  std::string id;
  Strings blocked_on;
  Strings open_on;  // "REFERENCE --fault NAME", of the mutants that name it
};

struct Matrix {
  std::vector<Proof> proofs;
  Strings failures;
  std::size_t runs = 0;
  std::map<model::LabKind, model::Kvm> kvm;  // in each lab where a sandbox held a vCPU
};

Result<Matrix> run_matrix(const std::vector<Reference>& references, const MatrixScope& scope,
                          const std::function<void(std::string_view)>& progress);

}  // namespace esc::run
