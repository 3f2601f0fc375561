#include "harness/run/tasks.h"

#include "harness/model/lab_paths.h"

namespace esc::run {
namespace {

Status shell(const lab::Host&, const std::string& script) {
  ESC_LET(const std::string printed,
          sys::run_tool(
              {.argv = {"sh", "-c", script}, .env = {fmt::format("PATH={}", model::kLabPath)}}));
  for (const std::string& line : sys::split(printed, "\n")) lab::emit(line);
  return {};
}

}  // namespace

lab::Tasks tasks() { return {{"shell", shell}}; }

}  // namespace esc::run
