// Acceptances, in a target file's `accept` or in a file of their own.
#pragma once

#include "harness/model/report_acceptances.h"
#include "harness/model/target.h"
#include "harness/sys/document.h"

namespace esc::target {

// Errors are recorded in the node's document. A file of its own is read with no target at hand, so
// there `any_check` lets an id name a check that the vocabulary lacks.
std::vector<model::Acceptance> read_acceptances(const sys::Node& list,
                                                const model::Vocabulary& vocabulary,
                                                bool any_check = false);

Result<model::AcceptanceFile> parse_acceptances(std::string text, const std::string& file,
                                                const model::Vocabulary& vocabulary);
Result<model::AcceptanceFile> load_acceptances(const std::string& file,
                                               const model::Vocabulary& vocabulary);
// By its keys alone.
bool is_acceptances_file(std::string text);

}  // namespace esc::target
