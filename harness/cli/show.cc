#include "harness/cli/show.h"

#include "harness/lab/seal.h"

namespace esc::cli {

bool show(const run::LabRequest& order, const run::LabOptions& lab_options,
          const std::function<void(run::Said, const std::string&)>& on_line) {
  using run::Said;
  bool succeeded = false;
  const auto say = [&](Said kind, std::string_view text) {
    if (kind == Said::status && text.empty()) {
      succeeded = true;
      return;
    }
    if (kind == Said::failure) succeeded = false;
    std::string line;  // tabs are harmless, and tools lay out their output with them
    for (std::size_t tab = 0; (tab = text.find('\t')) != text.npos; text.remove_prefix(tab + 1)) {
      line += sys::printable(text.substr(0, tab)) + '\t';
    }
    on_line(kind, line + sys::printable(text));
  };
  const auto on_end = [&](std::size_t, const Status& status) {
    for (const std::string& line : sys::split(status ? "" : status.error().message, "\n"))
      say(Said::failure, line);
    if (!status && status.error().code == lab::kUnsealed) say(Said::unsealed, "");
  };
  const Result<lab::Job> job = run::job_for(order, run::kShowTask, lab_options);
  if (!job) on_end(0, job.error());
  if (!job) return false;
  run::run_jobs(
      {*job}, run::lab_for(order.target, lab_options), lab_options.kernel,
      [&](std::size_t, std::string_view line) {
        if (!line.empty()) say(static_cast<Said>(line.front()), line.substr(1));
      },
      on_end);
  return succeeded;
}

}  // namespace esc::cli
