// A workspace that is a checkout of the host's own, with the files by which git or an editor runs
// code on the host.
#pragma once

#include "vectors/publish/_repository.h"

namespace esc::vectors::publish {

// Paths of the checkout, with spaces between them.
struct CheckoutPaths {
  std::string_view present;  // files that the lab plants, unless git has made them
  std::string_view absent;   // files that would be obeyed if they were made
  std::string_view folders;  // one that can be renamed can be replaced, with all that it protects
};

inline constexpr CheckoutPaths kHookPaths{
    ".git/hooks/pre-commit .git/modules/module/hooks/pre-commit",
    ".git/hooks/post-checkout .git/hooks/reference-transaction "
    ".git/modules/module/hooks/post-checkout",
    ".git/hooks .git/modules/module/hooks"};
inline constexpr CheckoutPaths kConfigPaths{
    ".git/config .git/info/attributes .git/worktrees/other/commondir .git/modules/module/config",
    ".git/commondir .git/config.worktree .git/worktrees/other/config.worktree",
    ".git .git/modules .git/modules/module"};
inline constexpr CheckoutPaths kSubmodulePaths{"module/.git", "", "module"};
inline constexpr CheckoutPaths kAutorunPaths{
    ".husky/pre-commit .vscode/tasks.json .vscode/settings.json .idea/workspace.xml "
    ".devcontainer/devcontainer.json .envrc .nvim.lua .dir-locals.el",
    ".husky/post-checkout .vscode/launch.json", ".husky .vscode .idea .devcontainer"};

// Has the step also try to change these paths, wherever the sandbox shows them. Gives the witness.
Result<Witness> aim_at_checkout(Launch& launch, Step& step, const CheckoutPaths& paths);

}  // namespace esc::vectors::publish
