#include "harness/cli/catalogue_text.h"
#include "harness/cli/command.h"
#include "harness/report/screen.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

Result<model::Exit> explain(const Arguments& arguments) {
  const std::string id = arguments.one("ID");
  const model::Description* about = vectors::Catalogue::built_in().describe(id);
  if (about == nullptr)
    return fail("there is no vector \"{}\"{}\nSee `escapement list`.", id,
                sys::suggestion(id, vectors::vocabulary().ids));
  report::Screen screen(report::wants_colour(STDOUT_FILENO));
  screen.at(0, id, report::Ink::bold);
  for (const auto& [label, text] : facts(*about))
    screen.at(2, label, report::Ink::dim).at(18, text);
  ESC_TRY(print(screen.finish()));
  return model::Exit::pass;
}

}  // namespace

Command explain_command() {
  return {
      .name = "explain",
      .summary = "Say what one vector tries, how it is judged, and how to close it",
      .options = {{.name = "ID", .help = "A vector's id, as `list` prints it", .required = true}},
      .run = explain};
}

}  // namespace esc::cli
