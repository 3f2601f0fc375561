#include "tests/support.h"

#include <algorithm>
#include <cstdlib>

#include "harness/report/read.h"

namespace esc::tests {

Folder::Folder() {
  std::string name = "/tmp/escapement-test-XXXXXX";
  EXPECT_NE(::mkdtemp(name.data()), nullptr);
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path Folder::write(const Path& name, std::string_view content, mode_t mode) const {
  Path file = path_ / name;
  EXPECT_TRUE(sys::make_folders(file.parent_path()) && sys::write_file(file, content, mode));
  return file;
}

Path program() { return sys::program_folder() / "escapement"; }

Path fixture(std::string_view name) {
  return sys::program_folder() / "bundled" / name / "target.json";
}

sys::Spawn command(Strings argv) {
  sys::Spawn spec{.argv = std::move(argv)};
  for (char** variable = environ; *variable != nullptr; ++variable)
    spec.env.emplace_back(*variable);
  return spec;
}

Finished finish(sys::Spawn spec) {
  const sys::Fd out = *sys::memory_file("");
  const sys::Fd err = *sys::memory_file("");
  spec.fds.insert({{1, out.get()}, {2, err.get()}});
  auto child = sys::spawn(spec);
  if (!child) return {.err = child.error().message};
  const sys::Ending ending = child->wait();
  const auto text_of = [](const sys::Fd& file) {
    ::lseek(file.get(), 0, SEEK_SET);
    return sys::read_all(file.get(), 64 * sys::kMiB).value_or("");
  };
  return {ending.signalled ? -ending.code : ending.code, text_of(out), text_of(err)};
}

Finished escapement(Strings arguments) {
  arguments.insert(arguments.begin(), program());
  return finish(command(std::move(arguments)));
}

model::Row Run::row(std::string_view id) const {
  const auto found = std::ranges::find(report.rows, id, &model::Row::id);
  if (found != report.rows.end()) return *found;
  ADD_FAILURE() << "no row " << id;
  return {};
}

std::string Run::verdict(std::string_view id) const {
  return std::string(sys::name_of(row(id).verdict));
}

std::map<std::string, std::string> Run::verdicts() const {
  std::map<std::string, std::string> all;
  for (const model::Row& each : report.rows) all[each.id] = sys::name_of(each.verdict);
  return all;
}

Strings Run::ids_with(model::Verdict wanted) const {
  Strings ids;
  for (const model::Row& each : report.rows) {
    if (each.verdict == wanted) ids.push_back(each.id);
  }
  return ids;
}

Run parse(const Finished& finished) {
  const auto report = report::parse_report(finished.out, "standard output");
  EXPECT_TRUE(report) << finished.err;
  return {finished.status, report.value_or({})};
}

Run run(Strings arguments) {
  arguments.insert(arguments.begin(), {"run", "--format", "json"});
  return parse(escapement(std::move(arguments)));
}

}  // namespace esc::tests
