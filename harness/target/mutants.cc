#include "harness/target/mutants.h"

#include <algorithm>
#include <set>

#include "harness/sys/document.h"
#include "harness/target/checks.h"
#include "harness/target/editable_json.h"
#include "harness/target/load.h"

namespace esc::target {
namespace {

Strings globs(const sys::Node& list, const model::Vocabulary& vocabulary) {
  for (const sys::Node& item : list.items()) {
    const auto matches = [glob = item.text()](const std::string& id) {
      return sys::glob_match(glob, id);
    };
    if (std::ranges::none_of(vocabulary.ids, matches)) {
      item.reject("matches no vector" + sys::suggestion(item.text(), vocabulary.ids));
    }
  }
  return list.texts();
}

Strings edit_launch(Strings launch, const sys::Node& entry) {
  for (const sys::Node& change : entry["replace"].members()) {
    const auto old = std::ranges::search(launch, sys::split(change.key()));
    if (old.empty()) change.reject("the launch has no such words");
    const Strings words = sys::split(change.text());
    launch.insert(launch.erase(old.begin(), old.end()), words.begin(), words.end());
  }
  const Strings added = sys::split(entry["append"].text());
  launch.insert(launch.end() - (!launch.empty() && launch.back() == "--" ? 1 : 0), added.begin(),
                added.end());
  return launch;
}

Status load_file(const Path& file, const model::Target& sound, const model::Vocabulary& vocabulary,
                 std::vector<Mutant>& mutants) {
  ESC_LET(const sys::Document document, sys::Document::load(file, kMaxFileSize));
  const Json raw = parse_json(document.text());
  std::size_t index = 0;
  for (const sys::Node& entry : document.root().items()) {
    entry.allow_keys(
        {"fault", "opens", "may", "only", "lab", "arch", "replace", "append", "patch"});
    Mutant mutant{entry.required("fault").text(), globs(entry.required("opens"), vocabulary),
                  globs(entry["may"], vocabulary), globs(entry["only"], vocabulary),
                  entry["lab"].choice<model::LabKind>()};
    if (entry["arch"]) mutant.arch = entry["arch"].choice<wire::Arch>();
    if (std::ranges::contains(mutants, mutant.fault, &Mutant::fault))
      entry["fault"].reject("is already defined");
    Json target = parse_json(sound.text);
    target["launch"] = edit_launch(sound.written_launch, entry);
    target["env"]["FAULT"] = mutant.fault;
    if (!entry["patch"].members().empty()) target.merge_patch(raw[index]["patch"]);
    mutant.text = target.dump(2);
    mutants.push_back(std::move(mutant));
    ++index;
  }
  return document.status();
}

}  // namespace

Result<std::vector<Mutant>> load_mutants(const model::Target& sound,
                                         const model::Vocabulary& vocabulary) {
  std::set<Path> files;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(sound.folder / "mutants", none)) {
    if (entry.path().extension() == ".json") files.insert(entry);
  }
  std::vector<Mutant> mutants;
  for (const Path& file : files)
    ESC_TRY(load_file(file, sound, with_checks(vocabulary, sound.checks), mutants));
  return mutants;
}

Result<model::Target> apply(const model::Target& sound, const Mutant& mutant,
                            const model::Vocabulary& vocabulary) {
  auto target = resolve(mutant.text, sound.file, sound.folder, vocabulary);
  if (!target) return fail("with the fault {}: {}", mutant.fault, target.error().message);
  return target;
}

}  // namespace esc::target
