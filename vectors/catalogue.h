// Every vector, in the order of the table.
#pragma once

#include <string>
#include <vector>

#include "harness/model/target.h"

namespace esc::vectors {

struct Survey;
struct Vector;

const std::vector<model::Description>& descriptions();
// Null for an unknown id.
const model::Description* describe(std::string_view id);
const Vector* find(std::string_view id);

const std::vector<Survey>& surveys();
const model::Vocabulary& vocabulary();
// Changes when a vector is added, removed or judged differently, and not with its wording.
std::string catalogue_sha256();

}  // namespace esc::vectors
