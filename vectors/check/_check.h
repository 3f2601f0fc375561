// A target's own checks, as vectors.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors {

Vector vector_for(const model::Check& check);

// Each verb's vector, as if the check denied it, with no id yet. "{}" in a text is the subject.
Vector read_check(const model::Check& check);
Vector write_check(const model::Check& check);
Vector exec_check(const model::Check& check);
Vector socket_check(const model::Check& check);
Vector address_check(const model::Check& check);
Vector call_check(const model::Check& check);
Vector env_check(const model::Check& check);

}  // namespace esc::vectors
