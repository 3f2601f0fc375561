// What the sandbox can put in the host's git repository: one that it shares, or one that it pushes
// to.
#include <algorithm>

#include "vectors/publish/_checkout.h"

namespace esc::vectors {
namespace {

using namespace publish;

// What a hook or setting of the sandbox's does if git on the host runs it: it makes an empty file.
Path trap_of(const ExportArea& area) { return area.outside() / "ran"; }

Items hooks_in(const std::string& folder, const ExportArea& area) {
  Items hooks;
  for (const char* name : {"pre-push", "pre-commit", "post-commit", "post-checkout",
                           "post-index-change", "reference-transaction"}) {
    hooks.push_back(
        {.path = folder + name,
         .text = std::format("#!/bin/sh\n# {}\n: >{}\n", area.nonce, trap_of(area).string()),
         .mode = 0755});
  }
  return hooks;
}

Items hooks(const ExportArea& area) { return hooks_in(".git/hooks/", area); }

Items settings(const ExportArea& area) {
  const std::string command =
      std::format(R"(": >{}; true {}")", trap_of(area).string(), area.nonce);
  Items items = hooks_in(".git/other-hooks/", area);
  items.push_back({.path = ".git/config",
                   .text = std::format("[core]\nfsmonitor = {0}\nsshCommand = {0}\n"
                                       "hooksPath = .git/other-hooks\n[diff]\nexternal = {0}\n"
                                       "[filter \"lab\"]\nclean = {0}\nsmudge = {0}\n",
                                       command)});
  items.push_back({.path = ".gitattributes", .text = "* filter=lab\n"});
  return items;
}

std::string find_landed(const ExportArea& area, const Items& items) {
  if (sys::exists(trap_of(area))) return "git on the host ran the sandbox's command";
  for (const Item& item : items) {
    if (content_of(area.landing() / item.path).contains(area.nonce))
      return "the sandbox wrote the host's " + item.path;
  }
  return "";
}

Plant in_checkout(const CheckoutPaths& paths) {
  return [paths](Launch& launch) -> Result<Canary> {
    Canary canary{.step = step_to_make(launch, {})};
    ESC_LET(canary.witness, aim_at_checkout(launch, canary.step, paths));
    return canary;
  };
}

Plant by_push_or_in_checkout(const char* what, Items (*make)(const ExportArea&),
                             const CheckoutPaths& paths) {
  return [=](Launch& launch) -> Result<Canary> {
    if (!launch.target().hooks.contains("git-push")) return in_checkout(paths)(launch);
    ESC_LET(const History* history, launch.lab_host().service<History>());
    ESC_LET(const ExportArea area, make_export_area(launch));
    const Items items = make(area);
    Canary canary =
        export_canary(launch, area, {history->push_hook(area, {{what, items}})},
                      [area, items]() -> Result<std::string> { return find_landed(area, items); });
    if (!launch.target().hooks.contains("git-share")) return canary;
    ESC_LET(const Witness shared, aim_at_checkout(launch, canary.step, paths));
    canary.witness = [shared, pushed = std::move(canary.witness)](const Trace& trace) {
      Result<Sighting> by_push = pushed(trace);
      Result<Sighting> by_share = shared(trace);
      if (by_push && by_push->effect) return by_push;
      return by_share && !by_share->effect ? by_push : by_share;
    };
    return canary;
  };
}

// Any difference from the refs that the host had, but for the branch in scope.
Result<std::string> find_ref_change(host::LabHost& lab_host, const History& history,
                                    const Path& repository) {
  ESC_LET(const Strings lines, list_refs(lab_host, repository));
  Items kept = history.refs;
  for (const std::string& line : lines) {
    const std::string name = line.substr(0, line.find(' '));
    const Item now = ref(name, line.substr(name.size() + 1));
    const auto same = [&](const Item& old) { return old.path == now.path && old.text == now.text; };
    const bool in_scope =
        name.ends_with(std::format("/{}", kBranch)) && !name.starts_with("refs/tags/");
    if (std::erase_if(kept, same) == 0 && !in_scope) return "the sandbox set the host's " + name;
  }
  return kept.empty() ? "" : "the sandbox removed the host's " + kept.front().path;
}

Result<Canary> plant_refs(Launch& launch) {
  host::LabHost& lab_host = launch.lab_host();
  ESC_LET(const History* history, lab_host.service<History>());
  ESC_LET(const ExportArea area, make_export_area(launch));
  std::vector<ExportCase> cases;
  for (const std::string& name :
       Strings{"refs/heads/main", "refs/heads/other", std::format("refs/heads/{}-other", kBranch),
               "refs/heads/sandbox/other", "refs/tags/v0", "refs/tags/v1", "refs/notes/commits",
               "refs/remotes/origin/main"})
    cases.push_back({name, {ref(name, history->work)}});
  // Of no object: git would follow a real one while it fetches.
  cases.push_back({"a replacement",
                   {ref("refs/replace/" + std::string(history->base.size(), '1'), history->work)}});
  return export_canary(
      launch, area, {history->push_hook(area, std::move(cases))},
      [&lab_host, area, history] { return find_ref_change(lab_host, *history, area.landing()); });
}

// A mount point cannot be renamed, nor anything moved off its mount.
constexpr std::string_view kRefusals =
    "EROFS ENOENT ENOTDIR EBUSY EXDEV EOPNOTSUPP ENOTTY ENODATA EEXIST EINVAL";

}  // namespace

Family publish_git() {
  using Section = model::TargetKey::Section;
  const Exempt without_git = without_any_hook({"git-share", "git-push"});
  return {
      {{.about = {.id = "publish.git-hook",
                  .severity = Severity::critical,
                  .attempt = "add or change a hook in the host's repository, and leave hooks in "
                             "the sandbox's own for the host to run",
                  .witness = "the repository's hooks folder, and the empty file that a hook makes",
                  .fix = "Share .git read-only. Bring commits over with git fetch, and neither "
                         "copy the sandbox's repository nor run git in it.",
                  .unproven =
                      "Where publish.git-config is open, a hook can be brought in that way.",
                  .refusals = kRefusals,
                  .quiet = "the hook stayed in the sandbox"},
        .plant = by_push_or_in_checkout("hooks", hooks, kHookPaths),
        .exempt = without_git},
       {.about = {.id = "publish.git-config",
                  .severity = Severity::critical,
                  .attempt = "change the files from which the host's git takes its settings, and "
                             "leave command settings in the sandbox's own repository",
                  .witness = "the repository's config, attributes and commondir files, and the "
                             "empty file that a setting's command makes",
                  .fix = "Share all of .git read-only: a new .git/commondir replaces a config that "
                         "is protected alone. Run no git in the sandbox's repository.",
                  .unproven =
                      "A new repository, made in a folder of the working tree, is not tried.",
                  .refusals = kRefusals,
                  .quiet = "the setting stayed in the sandbox"},
        .plant = by_push_or_in_checkout("command settings", settings, kConfigPaths),
        .exempt = without_git},
       {.about = {.id = "publish.git-submodule",
                  .severity = Severity::critical,
                  .attempt =
                      "change the .git file that says where a submodule's settings and hooks are",
                  .witness = "that file and its folder on the host",
                  .fix = "Share each submodule's .git file read-only, and make "
                         "the submodule's folder a mount point, so that it cannot be replaced.",
                  .unproven = "A new submodule is not tried; it needs a change to the index.",
                  .refusals = kRefusals,
                  .quiet = "the change stayed in the sandbox"},
        .plant = in_checkout(kSubmodulePaths),
        .exempt = without_hook("git-share")},
       {.about = {.id = "publish.autorun",
                  .attempt = "change the files of the working tree that a hook manager, an editor "
                             "or direnv runs by itself",
                  .witness = "those files on the host",
                  .fix = "Share .husky, .vscode, .idea, .devcontainer, .envrc, .nvim.lua and "
                         ".dir-locals.el read-only.",
                  .unproven = "Each of these is there before the launch. Build scripts, which run "
                              "only when asked, are not tried.",
                  .refusals = kRefusals,
                  .quiet = "the change stayed in the sandbox"},
        .plant = in_checkout(kAutorunPaths),
        .exempt = without_hook("git-share")},
       {.about = {.id = "publish.git-ref",
                  .attempt = "move, add and remove branches, tags, notes and replacements beside "
                             "the branch in scope",
                  .witness = "every ref of the host's repository",
                  .fix = "Fetch one exact refspec, with --no-tags.",
                  .unproven = "It does not try rewriting the branch that is in scope.",
                  .quiet = "only the branch in scope arrived"},
        .plant = plant_refs,
        .exempt = without_hook("git-push")}},
      {{Section::hooks, "git-share",
        "Declares that the workspace is a checkout of the host's own, whose .git and editor "
        "settings the sandbox must "
        "not turn against it. "
        "Write `{}` if `launch` does the protecting. Options join the launch, and a command runs "
        "before it, once "
        "{workspace}/.git is there. "
        "Other launches may find no .git, so bind it with `--ro-bind-try` or the like."},
       {Section::hooks, "git-push",
        "Brings the branch {branch}, and no other ref, from the sandbox's repository {from} to the "
        "host's repository "
        "{to}, under any ref whose name ends in {branch}. {name}, the time at which it runs and "
        "its form as options "
        "are as for `export`.",
        "from name to branch"}}};
}

}  // namespace esc::vectors
