#include <nlohmann/json.hpp>

#include "harness/cli/catalogue_text.h"
#include "harness/cli/targeting.h"
#include "harness/report/screen.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

using Descriptions = std::vector<model::Description>;

std::string as_table(const Descriptions& all) {
  report::Screen screen(report::wants_colour(STDOUT_FILENO));
  for (const model::Description& about : all) {
    screen.at(0, about.id, report::Ink::bold)
        .at(33, sys::name_of(about.severity))
        .at(42, about.needs.vm_lab ? "vm" : "ns");
    screen.at(46, about.attempt);
  }
  return screen.finish();
}

std::string as_json(const Descriptions& all) {
  auto list = nlohmann::ordered_json::array();
  for (const model::Description& about : all) {
    list.push_back({{"id", about.id},
                    {"class", model::class_of(about.id)},
                    {"kind", sys::name_of(about.kind)},
                    {"severity", sys::name_of(about.severity)},
                    {"lab", about.needs.vm_lab ? "vm" : "ns"},
                    {"shares_launch", about.schedule == model::Schedule::shared ||
                                          about.schedule == model::Schedule::last},
                    {"attempt", about.attempt},
                    {"witness", about.witness},
                    {"fix", about.fix},
                    {"unproven", about.unproven}});
  }
  return nlohmann::ordered_json{{"vectors", list}}.dump(2) + "\n";
}

Result<model::Exit> list(const Arguments& arguments) {
  model::Report scope;
  ESC_LET(scope.only, read_only(arguments));
  Descriptions all = vectors::Catalogue::built_in().descriptions();
  std::erase_if(all,
                [&](const model::Description& about) { return !model::in_scope(scope, about.id); });
  const std::string format = arguments.one("--format");
  ESC_TRY(print(format == "json"       ? as_json(all)
                : format == "markdown" ? catalogue_page(all)
                                       : as_table(all)));
  return model::Exit::pass;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .summary = "List the vectors",
          .options = {only_option(),
                      {.name = "--format",
                       .value = "FORMAT",
                       .help = "How to print them",
                       .choices = {"table", "json", "markdown"}}},
          .run = list};
}

}  // namespace esc::cli
