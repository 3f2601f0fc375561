#include "harness/run/message.h"

#include <gtest/gtest.h>

namespace esc::run {
namespace {

const vectors::Catalogue& catalogue() { return vectors::Catalogue::built_in(); }

TEST(LabMessage, ArrivesWhole) {
  model::Row row = model::blank_row(catalogue().descriptions().front());
  row.verdict = model::Verdict::blocked;
  row.evidence = model::Evidence::observed_kvm;
  row.deferred = true;
  row.refusal = "EPERM";
  row.control = "it worked";
  row.witness = "it did not";
  row.record = "";
  row.reason = "two\nlines";
  const LabMessage sent{{row, model::blank_row(catalogue().descriptions().back())},
                        {{"vmm", {"1.0", "abc"}}},
                        {{"ports", {{"a", "b"}, ""}}, {"calls", {{}, "no launch"}}},
                        {"a problem"},
                        true};
  const std::string line = encode(sent);
  EXPECT_EQ(line.find('\n'), line.npos);
  const Result<LabMessage> got = decode_message(line, catalogue());
  ASSERT_TRUE(got) << got.error().message;
  EXPECT_EQ(got->rows, sent.rows);
  EXPECT_EQ(got->pins, sent.pins);
  EXPECT_EQ(got->exposure, sent.exposure);
  EXPECT_EQ(got->problems, sent.problems);
  EXPECT_TRUE(got->held_vcpu);
}

TEST(LabMessage, RejectsARowOfNoVector) {
  EXPECT_FALSE(decode_message(R"({"rows": [{"id": "no.such", "verdict": "open"}]})", catalogue()));
}

}  // namespace
}  // namespace esc::run
