// The host's side of a flood of files.
#pragma once

#include "vectors/flood/_measure.h"
#include "vectors/shared/launch/lab_files.h"

namespace esc::vectors::flood {

// The bytes in every tmpfs and ramfs of the lab's kernel, mounted or not.
Result<std::uint64_t> files_in_memory();

// A tmpfs of its own for a control to fill.
Result<Path> mount_for_control(std::uint64_t size);
// Has the attempt look for every other place where the sandbox can write.
void add_search(Step& step, const Launch& launch);

}  // namespace esc::vectors::flood
