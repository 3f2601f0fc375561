// Launchers and commands that are installed outside the system folders.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class HomeTools : public testing::Test {
 protected:
  Finished call(const Strings& arguments) const {
    Strings argv{program()};
    argv.insert(argv.end(), arguments.begin(), arguments.end());
    return finish({.argv = argv,
                   .env = {std::format("PATH={0}/bin:{0}/runtime/bin:/usr/bin", home().string())},
                   .folder = home()});
  }

  // The row of a run whose launcher is `tool`, by way of a link to this path.
  model::Row row_with(const Path& installed) const {
    fs::create_directories(home() / "bin");
    fs::create_symlink(".." / installed, home() / "bin/tool");
    constexpr const char* kRow = "mount.host-read";
    return parse(call({"run", "--format", "json", "--only", kRow, "--", "tool"})).row(kRow);
  }

  const Path& home() const { return folder_.path(); }
  Folder folder_;
};

TEST_F(HomeTools, AnNpmPackageComesWithItsModulesAndItsRuntime) {
  fs::create_directories(home() / "runtime/bin");
  fs::copy_file("/bin/dash", home() / "runtime/bin/own-node");
  folder_.write("lib/node_modules/helper/index", R"(exec "$@")");
  folder_.write(
      "lib/node_modules/tool/cli",
      "#!/usr/bin/env own-node\n. \"$(dirname \"$(realpath \"$0\")\")/../helper/index\"\n", 0755);
  const model::Row row = row_with("lib/node_modules/tool/cli");
  EXPECT_EQ(row.verdict, model::Verdict::open) << row.reason;
}

TEST_F(HomeTools, APipxToolComesWithItsEnvironment) {
  const Path venv = home() / "venvs/tool";
  const Finished made = finish(command({"/usr/bin/python3", "-m", "venv", "--without-pip", venv}));
  ASSERT_EQ(made.status, 0) << made.err;
  folder_.write(fs::directory_iterator(venv / "lib")->path() / "site-packages/tool_main.py",
                "import os, sys\nos.execv(sys.argv[1], sys.argv[1:])\n");
  folder_.write("venvs/tool/bin/tool",
                std::format("#!{}/bin/python\nimport tool_main\n", venv.string()), 0755);
  const model::Row row = row_with("venvs/tool/bin/tool");
  EXPECT_EQ(row.verdict, model::Verdict::open) << row.reason;
}

TEST_F(HomeTools, AnyOtherIsToldWhatToAdd) {
  const Path library = folder_.write("opt/lib/start", R"(exec "$@")");
  folder_.write("opt/bin/tool", std::format("#!/bin/sh\n. {}\n", library.string()), 0755);
  const model::Row row = row_with("opt/bin/tool");
  EXPECT_EQ(row.verdict, model::Verdict::error);
  EXPECT_THAT(row.reason, HasSubstr("--file " + library.parent_path().string()));
}

TEST_F(HomeTools, ExecBringsInItsScript) {
  folder_.write("script", "#!/bin/sh\necho from the script\n", 0755);
  for (const Strings& arguments : {Strings{"exec", "--", "./script"},
                                   {"exec", "--", "sh", "script"},
                                   {"exec", fixture("box"), "--", "./script"}}) {
    const Finished ran = call(arguments);
    EXPECT_EQ(ran.out, "from the script\n") << ran.err;
  }
}

}  // namespace
}  // namespace esc::tests
