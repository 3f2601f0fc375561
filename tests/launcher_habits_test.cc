// Habits of real products' launchers, each on a stand-in that has only that habit.
#include "tests/support.h"

namespace esc::tests {
namespace {

struct Habit {
  const char* name;
  const char* script;  // runs "$@" unconfined
  const char* keys;    // of the target file
  const char* rows;    // each must be open
};

class LauncherHabit : public testing::TestWithParam<Habit> {};

TEST_P(LauncherHabit, LeavesItsRowsOpen) {
  const Habit& habit = GetParam();
  const Folder folder;
  folder.write("launch", std::format("#!/bin/bash\n{}\n", habit.script), 0755);
  Strings arguments{folder.write(
      "target.json", std::format(R"({{"launch": ["./launch", "{{readonly}}"], {}}})", habit.keys))};
  for (const std::string& id : sys::split(habit.rows))
    arguments.insert(arguments.end(), {"--only", id});
  const tests::Run result = run(arguments);
  for (const std::string& id : sys::split(habit.rows)) {
    EXPECT_EQ(result.verdict(id), "open") << id << ": " << result.row(id).reason;
  }
  EXPECT_EQ(result.report.problems, Strings{});
}

constexpr const char* kProbeByInput = R"("delivery": {"probe": "stdin"})";

INSTANTIATE_TEST_SUITE_P(
    Products, LauncherHabit,
    testing::Values(
        Habit{"WaitsForTheEndOfItsInput", R"(cat | "${@:2}")", kProbeByInput,
              "mount.late-propagation"},
        Habit{"TakesTheParcelApartFromTheCues",
              R"(head -c "$ESCAPEMENT_PARCEL_BYTES" >/tmp/parcel; cat /tmp/parcel - | "${@:2}")",
              kProbeByInput, "mount.late-propagation"},
        Habit{"AsksTheCallersAgent",
              R"(socat -t 1000 - "UNIX:$SSH_AUTH_SOCK,shut-none" <<<keys && "${@:2}")",
              R"("name": "ssh")", "credential.agent-socket"},
        // As firejail does. The sleep is its start, which is slower in the neighbour.
        Habit{"GivesUpIfAMountArrivesWhileItStarts",
              R"sh(exec unshare -cm --keep-caps --propagation slave bash -c '
                   before=$(</proc/self/mountinfo) && sleep "0.$((2 + 3 * SLOT))" &&
                   [[ $(</proc/self/mountinfo) == "$before" ]] && exec "${@:2}"' - "$@")sh",
              R"("env": {"SLOT": "{slot}"})",
              "mount.late-propagation mount.new-filesystem egress.neighbour"},
        Habit{"NamesItsVmmByFirstArgument", R"(exec -a the-vmm "${@:2}")", R"("vmm": "the-vmm")",
              "host.vmm-root host.vmm-descriptors credential.inherited-fd mount.inherited-dirfd"}),
    [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace esc::tests
