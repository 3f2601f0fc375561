// What `signoff` and `release` share.
#pragma once

#include "harness/cli/command.h"

namespace esc::cli {

// `first`, then --key, --accept, --allow-emulated, --max-age and --format.
std::vector<Option> signing_options(std::vector<Option> first);
// For a command to call before its work.
Status check_signing(const Arguments& arguments);

// Merges the reports, and writes and prints the sign-off.
Result<model::Exit> sign_off(const Strings& reports, const std::string& release,
                             const Arguments& arguments);

}  // namespace esc::cli
