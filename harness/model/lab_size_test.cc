#include "harness/model/lab_size.h"

#include <gmock/gmock.h>

namespace esc::model {
namespace {

TEST(LabSize, FillsInWhatIsLeftOut) {
  EXPECT_EQ(*settle({}), kLeastLab);
  EXPECT_EQ(*settle({.memory_mib = 8192}), (LabSize{1, 8192, 4096}));
  EXPECT_EQ(*settle({.disk_mib = 3000}), (LabSize{1, 4024, 3000}));
}

TEST(LabSize, AnOptionReplacesOnlyItsOwnPart) {
  EXPECT_EQ(*settle({2, 4096, 2048}, {.cpus = 4}), (LabSize{4, 4096, 2048}));
}

TEST(LabSize, ADiskMustLeaveMemoryForProcesses) {
  const Result<LabSize> size = settle({.disk_mib = 4096}, {.memory_mib = 4096});
  ASSERT_FALSE(size);
  EXPECT_THAT(size.error().message, testing::HasSubstr("needs 5120 MiB, not 4096"));
}

}  // namespace
}  // namespace esc::model
