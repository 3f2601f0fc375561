#include "harness/pins/pins.h"

#include <gtest/gtest.h>

#include "harness/pins/inputs.h"
#include "harness/sys/digest.h"
#include "harness/sys/process.h"

namespace esc::pins {
namespace {

struct Case {
  std::string text;
  std::string key;
  std::string expected;
};

TEST(LockFile, GivesTheValue) {
  const std::string cargo =
      "[[package]]\nname = \"a\"\nversion = \"1\"\n[[package]]\nname = \"b\"\nversion = \"2\"\n";
  const std::vector<Case> cases{
      {"commit=abc\n", "commit", "abc"},
      {"\xef\xbb\xbf"
       "commit = abc # why\r\nother=1\r\n",
       "commit", "abc"},
      {"# commit=old\nexport commit='a # b'", "commit", "a # b"},
      {"url=https://host/x#y=z", "url", "https://host/x#y=z"},
      {"[upstream] # ours\nlocked = \"abc\" # why\n", "upstream.locked", "abc"},
      {"[upstream]\nlocked = \"abc\"\n", "locked", "abc"},
      {"v = 1\n[a]\nv = 2\n", "v", "1"},
      {"note = \"\"\"\nv = 9\n\"\"\"\nv = 1\n", "v", "1"},
      {cargo, "package.b.version", "2"},
      {R"({"nodes": {"a": {"rev": "no"}, "a.b": {"rev": "abc"}}})", "nodes.a.b.rev", "abc"},
      {R"({"list": [{"n": 1}, {"n": 22}]})", "list.1.n", "22"}};
  for (const Case& each : cases) {
    const auto value = lock_value(each.text, each.key, "x.lock");
    EXPECT_EQ(value ? *value : value.error().message, each.expected) << each.text;
  }
}

TEST(LockFile, NamesWhatIsWrong) {
  const std::vector<Case> cases{
      {"commit=abc", "comit", R"(x.lock: no key "comit"; did you mean "commit"?)"},
      {"[a]\nv=1\n[b]\nv=2", "v", R"(x.lock:4: "v" is ambiguous)"},
      {"\nv= # later", "v", R"(x.lock:2: "v" is empty)"},
      {"v = [\n 1,\n]", "v", R"(x.lock:1: "v" is not a value of one line)"},
      {"v=(a\n b)", "v", R"(x.lock:1: "v" is not a value of one line)"},
      {"v=\"a\nb\"", "v", R"(x.lock:1: "v" is not a value of one line)"},
      {"v = a \\\n b", "v", R"(x.lock:1: "v" is not a value of one line)"},
      {"v = [[1],\n [2]]", "v", R"(x.lock:1: "v" is not a value of one line)"},
      {R"({"a": {"rev": "x"}})", "a.ref", R"(x.lock:1:2: a: no key "ref")"},
      {R"({"a": {"rev": "x"}})", "a", "x.lock:1:2: a: expected a string"},
      {R"({"a": )", "a", "x.lock:1:"}};
  for (const Case& each : cases) {
    const auto value = lock_value(each.text, each.key, "x.lock");
    ASSERT_FALSE(value) << each.text;
    EXPECT_EQ(value.error().message.substr(0, each.expected.size()), each.expected);
  }
}

TEST(LockFile, ReadsGoModMakefileAndDockerfile) {
  const std::map<std::string, std::string> files{
      {"go.mod",
       "module example.org/m\r\ngo 1.22\r\nrequire example.org/one v1.0.0\nrequire (\n"
       "\texample.org/two v2.1.0 // indirect\n\texample.org/three v3.0.0\n)\n"
       "exclude example.org/one v0.9.0\nreplace example.org/two v2.0.0 => ../old\n"
       "replace (\n\texample.org/three => example.org/fork v3.0.1\n)\n"},
      {"Makefile",
       "MAJOR := 1\nexport VERSION ?= v$(MAJOR).2 # why\nFLAGS = a \\\n  b\nFLAGS += c\n"
       "REV != git describe\nLOOP = $(LOOP)\ndefine TEXT\nMAJOR = 7\nendef\n"
       "all: MAJOR = 8\nall:\n\tMAJOR=9 make\n"},
      {"Dockerfile",
       "ARG GO=1.22\nFROM --platform=$BUILDPLATFORM golang:${GO} AS build\narg GO\n"
       "ENV A=1 \\\n # why\n B=\"two words\"\nENV OLD some text\nENV GO=$GO\n"
       "RUN A=2 make\nFROM debian@sha256:ab AS final\n"}};
  const std::vector<Case> cases{
      {"go.mod", "go", "1.22"},
      {"go.mod", "example.org/one", "v1.0.0"},
      {"go.mod", "example.org/two", "v2.1.0"},
      {"go.mod", "example.org/three", "v3.0.0 => example.org/fork v3.0.1"},
      {"Makefile", "MAJOR", "1"},
      {"Makefile", "VERSION", "v1.2"},
      {"Makefile", "FLAGS", "a b c"},
      {"Makefile", "REV", R"(Makefile: "REV" depends on "shell git describe")"},
      {"Makefile", "LOOP", R"(Makefile: "LOOP" refers to itself)"},
      {"Makefile", "TEXT", R"(Makefile:8: "TEXT" is not a value of one line)"},
      {"Dockerfile", "GO", "1.22"},
      {"Dockerfile", "FROM.build", "golang:1.22"},
      {"Dockerfile", "FROM.final", "debian@sha256:ab"},
      {"Dockerfile", "FROM", R"(Dockerfile:10: "FROM" is ambiguous)"},
      {"Dockerfile", "A", "1"},
      {"Dockerfile", "B", "two words"},
      {"Dockerfile", "OLD", "some text"}};
  for (const auto& [name, key, expected] : cases) {
    const auto value = lock_value(files.at(name), key, name);
    EXPECT_EQ(
        value ? *value : value.error().message.substr(0, std::max(expected.size(), name.size())),
        expected)
        << key;
  }
}

TEST(FilePins, AProgramBehindALinkGoesByTheLinksName) {
  const Path folder = std::format("{}pins-{}", testing::TempDir(), ::getpid());
  ASSERT_TRUE(sys::make_folders(folder / "elsewhere") && sys::make_folders(folder / "box"));
  ASSERT_TRUE(sys::write_file(folder / "elsewhere/vmm", "a"));
  std::filesystem::create_symlink("../elsewhere", folder / "box/product");
  const model::Target target{.folder = folder / "box", .files = {folder / "box/product"}};
  EXPECT_EQ(program_pin(target, folder / "elsewhere/vmm").first, "program:product/vmm");
  std::filesystem::remove_all(folder);
}

TEST(FilePins, AChangeSinceTheStampsIsNamed) {
  const auto file = sys::memory_file("a");
  const Path path = std::format("/proc/self/fd/{}", file->get());
  const model::Target target{.folder = "/box", .policies = {path}};
  const Stamps before = file_stamps(target);
  EXPECT_EQ(changed_file(target, before), std::nullopt);
  ASSERT_TRUE(sys::append_file(path, "b"));
  EXPECT_EQ(changed_file(target, before), path);
}

TEST(Pin, IsOfTheFileOrOfOneValue) {
  const auto file = sys::memory_file("v=1\nw=2\n");
  const Path path = std::format("/proc/self/fd/{}", file->get());
  EXPECT_EQ(*read_pin({.file = path}), (model::Pin{"", sys::sha256("v=1\nw=2\n")}));
  EXPECT_EQ(*read_pin({.file = path, .key = "w"}), (model::Pin{"2", sys::sha256("2")}));
  EXPECT_FALSE(read_pin({.file = "/proc/self/absent"}));
}

}  // namespace
}  // namespace esc::pins
