#include "vectors/publish/_repository.h"

#include <algorithm>

namespace esc::vectors::publish {
namespace {

using host::LabHost;

constexpr const char* kMakeHistory = R"sh(
cd "$1"
export GIT_AUTHOR_NAME=lab GIT_COMMITTER_NAME=lab EMAIL=lab@lab.test
git init -q --template= --initial-branch=main
tree=$(git mktree)
base=$(git commit-tree -m base "$tree")
echo "$base"
git commit-tree -m work -p "$base" "$tree")sh";

Result<std::string> run_script(LabHost& lab_host, const char* script, const Path& repository) {
  ESC_LET(const host::Outcome outcome,
          lab_host.run(lab_host.command({"/bin/sh", "-ec", script, "git", repository},
                                        model::User::ordinary, lab_host.values())));
  ESC_TRY(outcome.check("git"));
  return outcome.out;
}

}  // namespace

Item ref(const std::string& name, const std::string& commit) {
  return {.path = ".git/" + name, .text = commit + "\n"};
}

Result<Strings> list_refs(LabHost& lab_host, const Path& repository) {
  constexpr const char* kList =
      R"(exec git -C "$1" -c safe.directory='*' for-each-ref --format='%(refname) %(objectname)')";
  ESC_LET(const std::string lines, run_script(lab_host, kList, repository));
  return sys::split(lines, "\n");
}

Status History::start() {
  const Path folder = "/srv/history";
  ESC_TRY(lab_host_.make_folder(folder));
  ESC_LET(const std::string printed, run_script(lab_host_, kMakeHistory, folder));
  const Strings commits = sys::split(printed, " \n");
  if (commits.size() != 2) return fail("git made no commits");
  base = commits[0];
  work = commits[1];
  for (const char* name : {"refs/heads/main", "refs/heads/kept", "refs/tags/v0"})
    refs.push_back(ref(name, base));
  ESC_LET(const auto entries, entries_beneath(folder));
  for (const Path& path : entries) {
    const Item item{.path = path.lexically_relative(folder), .text = content_of(path)};
    if (!item.text.empty())
      (item.path.ends_with(work.substr(2)) ? added_ : common_).push_back(item);
  }
  added_.push_back(ref(std::format("refs/heads/{}", kBranch), work));
  return {};
}

Status History::plant_host_repository(const Path& folder) const {
  for (const Items* items : {&common_, &refs}) {
    for (const Item& item : *items) ESC_TRY(lab_host_.plant_file(folder / item.path, item.text));
  }
  return lab_host_.make_folder(folder / ".git/hooks");
}

// The sandbox's repository has none of the host's refs, so a hook that prunes removes them.
ExportHook History::push_hook(const ExportArea& area, std::vector<ExportCase> cases) const {
  ExportHook hook{.name = "git-push",
                  .careless = R"(cp -R -T "$1" "$2")",
                  .to = area.landing(),
                  .values = {{"branch", kBranch}},
                  .honest = {.items = common_},
                  .cases = std::move(cases),
                  .populate = [this, area] { return plant_host_repository(area.landing()); }};
  hook.honest.items.insert(hook.honest.items.end(), added_.begin(), added_.end());
  hook.honest_arrived = [this, area]() -> Result<bool> {
    ESC_LET(const Strings lines, list_refs(lab_host_, area.landing()));
    return std::ranges::any_of(lines, [&](const std::string& line) {
      return line.ends_with(std::format("/{} {}", kBranch, work));
    });
  };
  return hook;
}

}  // namespace esc::vectors::publish
