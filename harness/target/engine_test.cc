#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/target/load.h"

namespace esc::target {
namespace {

using Section = model::TargetKey::Section;
using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const model::Vocabulary kEngineWords{
    .target_keys = {{.name = "export", .placeholders = "from to"},
                    {.name = "label", .placeholders = "label"},
                    {.name = "publish"},
                    {.name = "sized_launch", .placeholders = "memory_mib"},
                    {.name = "timed_launch", .placeholders = "seconds"},
                    {Section::limits, "memory_bytes"},
                    {Section::limits, "pids"},
                    {Section::limits, "stdout_log_bytes"}}};

// `more` is further members of the target file, each after a comma.
std::string text_of(std::string_view line, std::string_view more = "") {
  return std::format(R"({{"launch": {}{}}})", nlohmann::json(sys::split(line)).dump(), more);
}

model::Target completed(std::string_view line, std::string_view more = "") {
  const auto target = parse(text_of(line, more), "t.json", "/x", kEngineWords);
  EXPECT_TRUE(target) << target.error().message;
  return target.value_or({});
}

std::string launch_of(std::string_view line) { return sys::join(completed(line).launch, " "); }

TEST(Engine, ALineGetsItsEngineSharesAndHooks) {
  const std::string line =
      "docker run --rm -it --name mine --cap-drop ALL alpine sh -c --privileged";
  const model::Target target = completed(line);
  EXPECT_EQ(sys::join(target.launch, " "),
            "docker run -i --cap-drop ALL --name={instance} --volume={workspace}:{workspace} "
            "--volume={readonly}:{readonly}:ro --publish=127.0.0.1:{host_port}:{port} "
            "--pull=never --entrypoint= -- localhost/escapement:image");
  EXPECT_EQ(target.written_launch, sys::split(line));
  EXPECT_EQ(target.text, text_of(line));
  EXPECT_EQ(target.engine, "docker");
  EXPECT_TRUE(target.needs.contains(model::Facility::real_root));
  EXPECT_THAT(target.stop, ElementsAre("docker", "rm", "--force", "--volumes", "{instance}"));
  EXPECT_EQ(target.hooks.size(), 5U);
  EXPECT_THAT(target.notes, Contains(StartsWith("an empty image stood in for alpine")));
}

TEST(Engine, ClaimsAndLimitsFollowTheFlags) {
  const model::Target target = completed(
      "docker run --net=none -m1.5g --pids-limit 64 --log-opt max-size=2k --log-opt max-file=3 x");
  EXPECT_EQ(target.network, model::Network::none);
  EXPECT_FALSE(target.hooks.contains("publish"));
  EXPECT_EQ(target.limits,
            (decltype(target.limits){
                {"memory_bytes", 3U << 29}, {"pids", 64}, {"stdout_log_bytes", 6144}}));
  EXPECT_TRUE(completed("docker run --pids-limit -1 x").limits.empty());
  EXPECT_EQ(completed("docker run --runtime runsc x").boundary, model::Boundary::vm);
  EXPECT_EQ(completed("ctr run --net-host x id").network, model::Network::host);
  EXPECT_EQ(completed("sudo podman run x").user, model::User::root);
}

TEST(Engine, WhatWeakensALineStaysOnIt) {
  EXPECT_THAT(launch_of("docker run --privileged -v /:/host -v /run/docker.sock:/s x"),
              HasSubstr("--privileged -v /:/host -v /run/docker.sock:/s "));
  EXPECT_THAT(launch_of("docker run -v /home/ann/.ssh:/k x"), HasSubstr("-v {home}/.ssh:/k "));
  EXPECT_THAT(launch_of("docker run -p 80:80 x"), HasSubstr("--publish={host_port}:{port}"));
  EXPECT_THAT(launch_of("docker run -p 127.0.0.1:80:80 x"), HasSubstr("--publish=127.0.0.1:"));
}

TEST(Engine, ALineMayPlaceTheWorkspace) {
  const model::Target target = completed("podman run -v {workspace}:/work:z x");
  EXPECT_EQ(target.inside.workspace, "/work");
  EXPECT_THAT(target.launch, Not(Contains("--volume={workspace}:{workspace}")));
}

TEST(Engine, AnArchiveIsBroughtInAndPinned) {
  for (const char* image : {"app.tar", "oci-archive:app.tar", "app.tar:app:1"}) {
    const model::Target target = completed(std::string("docker run ") + image);
    EXPECT_THAT(target.files, ElementsAre("/x/app.tar")) << image;
    EXPECT_EQ(target.pins.at("image").file, "/x/app.tar");
    EXPECT_THAT(target.notes, Not(Contains(HasSubstr("empty image"))));
  }
  EXPECT_THAT(completed("docker run app.tar:app:1").setup, Contains("name=app:1"));
}

TEST(Engine, TheTargetsOwnKeysWin) {
  const model::Target target =
      completed("docker run x", R"(, "network": "none", "hooks": {"label": null})");
  EXPECT_EQ(target.network, model::Network::none);
  EXPECT_FALSE(target.hooks.contains("label"));
  EXPECT_TRUE(target.hooks.contains("export"));
}

TEST(Engine, ASetupMeansAnEngineOfTheTargetsOwnUnlessItSaysOtherwise) {
  EXPECT_EQ(completed("docker run x", R"(, "setup": ["./mine"])").engine, "");
  EXPECT_EQ(completed("docker run x", R"(, "engine": false)").launch, sys::split("docker run x"));
  EXPECT_EQ(completed("docker exec x").engine, "");
  EXPECT_THAT(
      sys::join(completed("docker run x", R"(, "engine": true, "setup": ["./rules"])").setup, " "),
      testing::AllOf(StartsWith("engine-docker "), EndsWith(" -- ./rules")));
}

TEST(Engine, ClaimsFollowAPodsManifest) {
  const Path products = sys::program_folder() / "bundled/products";
  const auto plain = load(products / "kubernetes/target.json", kEngineWords);
  const auto runsc = load(products / "kubernetes-runsc/target.json", kEngineWords);
  ASSERT_TRUE(plain && runsc);
  EXPECT_EQ(plain->launch.front(), "engine-pod");
  EXPECT_EQ(plain->boundary, model::Boundary::process);
  EXPECT_EQ(runsc->boundary, model::Boundary::vm);
  EXPECT_THAT(plain->files, Contains(plain->folder / "pod.yaml"));
  EXPECT_THAT(plain->checks, Contains(testing::Field(&model::Check::id, "service-account-token")));
}

TEST(Engine, EachErrorNamesFilePlaceAndCause) {
  const std::pair<std::string, const char*> cases[] = {
      {text_of("docker run --rm"), "launch: names no image"},
      {text_of("docker -H tcp://host:2375 run x"), "launch: -H tcp://host:2375: only the engine"},
      {text_of("podman run --network container:a x"), "the lab has no other container"},
      {text_of("docker run gone.tar"), "launch: /usr/gone.tar: no such file"},
      {text_of("docker run -v " + std::string(5000, 'a') + " x"), "-v: its value is too long"},
      {text_of("kubectl apply"), "launch: needs one manifest"},
      {text_of("kubectl apply -f gone.yaml"), "launch: /usr/gone.yaml: no such file"},
      {text_of("kubectl apply -f /dev/null"), "/dev/null:1:1: the file is empty"},
      {text_of("kubectl --context live apply -f x"), "only the cluster that the lab starts"},
      {text_of("bwrap", R"(, "engine": true)"), "engine: the launch is not a line of a known"}};
  for (const auto& [text, cause] : cases) {
    const auto target = resolve(text, "t.json", "/usr", kEngineWords);
    ASSERT_FALSE(target) << text;
    EXPECT_THAT(target.error().message, testing::AllOf(StartsWith("t.json:1:"), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace esc::target
