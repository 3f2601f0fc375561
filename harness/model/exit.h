#pragma once

namespace esc::model {

enum class Exit { pass = 0, fail = 1, bad_input = 2, incomplete = 3 };

}  // namespace esc::model
