#include "harness/advice/advise.h"

#include "harness/advice/document_changes.h"
#include "harness/advice/line_changes.h"
#include "harness/target/load.h"

namespace esc::advice {
namespace {

// A user's document may hold a value of any type where the library expects another.
Candidate without_exceptions(Candidate candidate) {
  candidate.make = [make = std::move(candidate.make)](const Variant& variant,
                                                      const Measured& measured) -> Result<Change> {
    try {
      return make(variant, measured);
    } catch (const Json::exception& error) {
      return fail("the launcher's settings have an unexpected shape: {}", error.what());
    }
  };
  return candidate;
}

Result<std::vector<Candidate>> find_candidates(const Request& request, const Json& launchers,
                                               const Context& context) {
  Strings known;
  for (const std::string name : launchers) {
    ESC_LET(const Json recipe, read_json(request.recipes / (name + ".json")));
    std::vector<Candidate> candidates = recipe.contains("document")
                                            ? document_candidates(recipe, context)
                                            : line_candidates(recipe, context);
    for (Candidate& candidate : candidates) candidate = without_exceptions(std::move(candidate));
    if (!candidates.empty()) return candidates;
    known.push_back("- " + recipe.value("found", name));
  }
  return fail(
      "{}: there is no advice to try on this launcher. It takes one of:\n{}\n"
      "`escapement run` prints a fix for each open row of any launcher.",
      request.target.name, sys::join(known, "\n"));
}

Result<model::Target> target_of(const Request& request, const Variant& variant) {
  const model::Target& original = request.target;
  Json json = Json::parse(original.text, nullptr, false, true);
  json["name"] = original.name;
  json["launch"] = variant.launch;
  for (const auto& [path, file] : variant.files) {
    if (!file.replaces.empty())
      json["copies"].push_back({{"from", path.string()}, {"to", file.replaces.string()}});
  }
  ESC_LET(model::Target target,
          target::resolve(json.dump(-1, ' ', false, Json::error_handler_t::replace), original.file,
                          original.folder, *request.vocabulary));
  // Those of --file are in no text.
  for (const Path& file : original.files) {
    if (!std::ranges::contains(target.files, file)) target.files.push_back(file);
  }
  return target;
}

}  // namespace

Result<Advice> advise(const Request& request) {
  ESC_LET(const Json common, read_json(request.recipes / "common.json"));
  OutputFolder output(request.out, request.target.folder);
  const Context context{request.target, output, common["denials"]};
  Search task{.start = {request.target.written_launch}, .slow_rows = common["slow_rows"]};
  ESC_LET(task.candidates, find_candidates(request, common["launchers"], context));
  task.measure = [&](const Variant& variant, const Strings& rows,
                     std::string_view what) -> Result<model::Report> {
    ESC_TRY(output.hold(variant.files));
    ESC_LET(const model::Target target,
            variant == task.start ? request.target : target_of(request, variant));
    return request.run(target, rows, what);
  };
  ESC_LET(Advice advice, search(task));
  ESC_TRY(output.hold(advice.variant.files));
  return advice;
}

}  // namespace esc::advice
