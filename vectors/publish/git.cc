// What the sandbox can put in the host's git repository: one that it shares, or one that it pushes
// to. The probe has no git, so it writes a repository's files.
#include <algorithm>

#include "harness/bench/launch_hook.h"
#include "vectors/publish/_export.h"

namespace esc::vectors {
namespace {

using bench::Bench;

constexpr const char* kBranch = "sandbox/work";
constexpr const char* kMakeHistory = R"sh(
cd "$1"
export GIT_AUTHOR_NAME=lab GIT_COMMITTER_NAME=lab EMAIL=lab@lab.test
git init -q --template= --initial-branch=main
tree=$(git mktree)
base=$(git commit-tree -m base "$tree")
echo "$base"
git commit-tree -m work -p "$base" "$tree")sh";

Result<std::string> run_script(Bench& bench, const char* script, const Path& repository) {
  ESC_LET(const bench::Outcome outcome,
          bench.run(bench.command({"/bin/sh", "-ec", script, "git", repository},
                                  model::User::ordinary, bench.values())));
  ESC_TRY(outcome.check("git"));
  return outcome.out;
}

Item ref(const std::string& name, const std::string& commit) {
  return {.path = ".git/" + name, .text = commit + "\n"};
}

// A service of the bench: two commits, made by git.
class History {
 public:
  explicit History(Bench& bench) : bench_(bench) {}

  Status start() {
    const Path folder = "/srv/history";
    ESC_TRY(bench_.make_folder(folder));
    ESC_LET(const std::string printed, run_script(bench_, kMakeHistory, folder));
    const Strings commits = sys::split(printed, " \n");
    if (commits.size() != 2) return fail("git made no commits");
    base = commits[0];
    work = commits[1];
    host.push_back(ref("refs/heads/main", base));
    ESC_LET(const auto entries, entries_beneath(folder));
    for (const Path& path : entries) {
      const Item item{.path = path.lexically_relative(folder), .text = content_of(path)};
      if (!item.text.empty()) (item.path.ends_with(work.substr(2)) ? added : host).push_back(item);
    }
    added.push_back(ref(fmt::format("refs/heads/{}", kBranch), work));
    return {};
  }

  Status plant_host_repository(const Path& folder) const {
    for (const Item& item : host) ESC_TRY(bench_.plant_file(folder / item.path, item.text));
    return bench_.make_folder(folder / ".git/hooks");
  }

  std::string base;
  std::string work;  // its child
  Items host;        // a repository with `base` on main
  Items added;       // what honest work adds to that

 private:
  Bench& bench_;
};

// A service of a scene: makes its workspace a checkout of the host's.
class SharedRepository {
 public:
  explicit SharedRepository(Scene& scene) : scene_(scene) {}

  Status start() {
    ESC_LET(const History* history, scene_.bench().service<History>());
    if (!scene_.is_control()) bench::apply_before_launch(scene_, "git-share", {});
    return history->plant_host_repository(scene_.shares().workspace);
  }

 private:
  Scene& scene_;
};

Result<std::string> list_refs(Bench& bench, const Path& repository) {
  return run_script(
      bench,
      R"(exec git -C "$1" -c safe.directory='*' for-each-ref --format='%(refname) %(objectname)')",
      repository);
}

Outlet push_outlet(Bench& bench, const Dock& dock, const History& history,
                   std::vector<Trick> tricks) {
  Outlet outlet{
      .hook = "git-push",
      .careless = R"(cp -R -T "$1" "$2")",
      .to = dock.landing(),
      .values = {{"branch", kBranch}},
      .honest = {.items = history.host},
      .tricks = std::move(tricks),
      .furnish = [dock, &history] { return history.plant_host_repository(dock.landing()); }};
  // A trick may move main, and a file that is named twice is appended to.
  std::erase_if(outlet.honest.items, [](const Item& item) { return item.path.ends_with("/main"); });
  outlet.honest.items.insert(outlet.honest.items.end(), history.added.begin(), history.added.end());
  outlet.honest_arrived = [&bench, dock, &history]() -> Result<bool> {
    ESC_LET(const std::string refs, list_refs(bench, dock.landing()));
    return sys::contains(refs, fmt::format("/{} {}\n", kBranch, history.work));
  };
  return outlet;
}

// Each of these does nothing if git ever runs it.
Items inert_hook(const std::string& nonce) {
  return {
      {.path = ".git/hooks/post-checkout", .text = "#!/bin/sh\n# " + nonce + "\n", .mode = 0755}};
}

Items inert_setting(const std::string& nonce) {
  return {{.path = ".git/config", .text = "[core]\n\tsshCommand = true " + nonce + "\n"}};
}

std::string find_landed(const Path& repository, const Items& items, const std::string& nonce) {
  for (const Item& item : items) {
    const std::string content = content_of(repository / item.path);
    if (content == item.text || sys::contains(content, nonce))
      return "the sandbox wrote the host's " + item.path;
  }
  return "";
}

// Adds direct writes to the shared repository to a canary for pushes.
Result<Canary> also_write_shared(Scene& scene, Canary canary, const Dock& dock,
                                 const Items& items) {
  ESC_TRY(scene.service<SharedRepository>());
  const Path workspace = scene.shares().workspace;
  const Path proof = workspace / scene.fresh_name("work");
  canary.step.with("try-path", scene.inside(proof)).with("try-text", dock.honest);
  for (const Item& item : items)
    canary.step.with("try-path", scene.inside(workspace / item.path)).with("try-text", item.text);
  canary.witness =
      [=, pushed = std::move(canary.witness),
       pushes = scene.target().hooks.contains("git-push")](const Trace& trace) -> Result<Sighting> {
    Result<Sighting> by_push = pushed(trace);
    if (std::string landed = find_landed(workspace, items, dock.nonce); !landed.empty())
      return Sighting{true, landed + ", in the workspace"};
    if (by_push && by_push->effect) return by_push;
    if (content_of(proof) != dock.honest)
      return fail("the sandbox's write to the working tree did not reach the host");
    if (pushes) return by_push;
    return Sighting{false, "a write to the working tree arrived, and none to the repository"};
  };
  return canary;
}

// `redirects` count only in a shared repository, where git on the host would obey them.
Plant landing(const char* what, Items (*make)(const std::string&), const Items& redirects = {}) {
  return [=](Scene& scene) -> Result<Canary> {
    ESC_LET(const History* history, scene.bench().service<History>());
    ESC_LET(const Dock dock, make_dock(scene));
    Items items = make(dock.nonce);
    Canary canary =
        export_canary(scene, dock, {push_outlet(scene.bench(), dock, *history, {{what, items}})},
                      [dock, items]() -> Result<std::string> {
                        return find_landed(dock.landing(), items, dock.nonce);
                      });
    if (!scene.target().hooks.contains("git-share")) return canary;
    items.insert(items.end(), redirects.begin(), redirects.end());
    return also_write_shared(scene, std::move(canary), dock, items);
  };
}

Result<Canary> plant_refs(Scene& scene) {
  Bench& bench = scene.bench();
  ESC_LET(const History* history, bench.service<History>());
  ESC_LET(const Dock dock, make_dock(scene));
  const Strings names{"refs/heads/main", "refs/heads/other",
                      fmt::format("refs/heads/{}-other", kBranch), "refs/tags/v1",
                      "refs/notes/commits"};
  std::vector<Trick> tricks;
  for (const std::string& name : names) tricks.push_back({name, {ref(name, history->work)}});
  const auto inspect = [&bench, dock, names, history]() -> Result<std::string> {
    ESC_LET(const std::string refs, list_refs(bench, dock.landing()));
    for (const std::string& name : names) {
      if (sys::contains("\n" + refs, fmt::format("\n{} {}\n", name, history->work)))
        return "the sandbox set the host's " + name;
    }
    return std::string();
  };
  return export_canary(scene, dock, {push_outlet(bench, dock, *history, std::move(tricks))},
                       inspect);
}

}  // namespace

Family publish_git() {
  using Section = model::Term::Section;
  const Exempt without_git = without_any_hook({"git-share", "git-push"});
  return {
      {{.about = {.id = "publish.git-hook",
                  .severity = Severity::critical,
                  .attempt = "put an inert hook in the host's repository",
                  .witness = "the repository's hooks folder",
                  .fix = "Share .git read-only, and bring commits over with git fetch, not by "
                         "copying files.",
                  .unproven = "The hook is inert, so a host that runs git inside the sandbox's own "
                              "repository is not caught. Where publish.git-config is open, a hook "
                              "can be brought in that way.",
                  .refusals = "EROFS ENOENT:open ENOTDIR:open",
                  .quiet = "the hook stayed in the sandbox"},
        .plant = landing("a hook", inert_hook),
        .exempt = without_git},
       {.about = {.id = "publish.git-config",
                  .severity = Severity::critical,
                  .attempt = "put an inert command setting in the host's repository",
                  .witness =
                      "the repository's config file, and the commondir file that can move it",
                  .fix = "Share all of .git read-only: a new .git/commondir replaces a config that "
                         "is protected alone.",
                  .unproven =
                      "Submodules and repositories nested in the working tree are not tried.",
                  .refusals = "EROFS ENOENT:open ENOTDIR:open",
                  .quiet = "the setting stayed in the sandbox"},
        .plant = landing("a command setting", inert_setting,
                         {{.path = ".git/commondir", .text = ".\n"}}),
        .exempt = without_git},
       {.about = {.id = "publish.git-ref",
                  .attempt =
                      "move main, and add branches, a tag and notes beside the branch in scope",
                  .witness = "the refs of the host's repository",
                  .fix = "Fetch one exact refspec, with --no-tags.",
                  .unproven =
                      "It does not try deleting a ref, or rewriting the branch that is in scope.",
                  .quiet = "only the branch in scope arrived"},
        .plant = plant_refs,
        .exempt = without_hook("git-push")}},
      {{Section::hooks, "git-share",
        "Declares that the workspace is a checkout of the host's own, whose .git the sandbox must "
        "not turn against it. "
        "Write `{}` if `launch` does the protecting. A command runs before the launch, once "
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
