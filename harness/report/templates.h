// The target files that `init` starts from. Nothing here replaces a file.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/sys/files.h"

namespace esc::report {

// By name, the target file of each: templates/NAME.json and products/NAME/target.json.
std::map<std::string, Path> find_templates(const Path& bundled);
// The file's first line of comment.
std::string template_summary(const Path& file);

// Writes the template's target file as `to`, and a product's other files beside it. If any of
// them is there already, nothing is written. Gives the files written.
Result<std::vector<Path>> copy_template(const Path& bundled, const std::string& name,
                                        const Path& to);

// Makes the folder too.
Status create_file(const Path& path, std::string_view bytes, mode_t mode = 0666);

}  // namespace esc::report
