// The candidates of each launcher are data, in fixtures/advice; docs/advise.md describes the keys.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/advice/output_folder.h"
#include "harness/model/target.h"

namespace esc::advice {

using Json = nlohmann::ordered_json;

// JSON as people write it. Errors name the file and the place.
Result<Json> read_json(const Path& file);
// YAML or JSON. Several documents become the items of one Kubernetes List.
Result<Json> read_manifest(const Path& file);

// What a launcher's candidates are made from. It outlives them.
struct Context {
  const model::Target& target;
  OutputFolder& output;
  Json denials;  // those of fixtures/advice/common.json
};

}  // namespace esc::advice
