#include "vectors/catalogue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "harness/sys/files.h"
#include "harness/wire/capabilities.h"
#include "vectors/requirements.h"

namespace esc::vectors {
namespace {

TEST(Catalogue, RequirementsNameRowsAndCapabilitiesThatExist) {
  ASSERT_FALSE(requirements().empty());
  for (const wire::Requirements& vector : requirements()) {
    SCOPED_TRACE(vector.id);
    EXPECT_NE(Catalogue::built_in().find(vector.id), nullptr);
    EXPECT_EQ(&requirements_of(vector.id), &vector) << "it has two entries";
    for (const wire::Bypass& bypass : vector.bypasses) {
      for (const std::string& id :
           sys::split(std::format("{} {}", bypass.vectors, bypass.calls_of)))
        EXPECT_EQ(requirements_of(id).id, id);
    }
    for (const std::string& name :
         sys::split(std::format("{} {} {} {}", vector.capability, vector.files.capabilities,
                                vector.devices.capabilities, vector.holding.any)))
      EXPECT_EQ(std::ranges::count(wire::kCapabilities, name), 1) << name;
  }
}

// As a whole word: "kernel.perf_event_paranoid" is a sysctl.
bool spells(std::string_view text, std::string_view id) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (std::size_t at = text.find(id); at != text.npos; at = text.find(id, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + id.size())) return true;
  }
  return false;
}

TEST(Catalogue, NoSourceOfTheHarnessSpellsAnId) {
  ASSERT_TRUE(spells(R"(id == "a.b")", "a.b"));
  int sources = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(ESCAPEMENT_HARNESS)) {
    const Path& file = entry.path();
    if (!sys::has_word(".cc .h", file.extension().string()) || file.string().ends_with("_test.cc"))
      continue;
    const auto text = sys::read_file(file);
    ASSERT_TRUE(text) << file;
    ++sources;
    for (const std::string& id : vocabulary().ids)
      EXPECT_FALSE(spells(*text, id)) << file << " spells " << id << "; say it in a .data.cc file";
  }
  EXPECT_GT(sources, 100);
}

}  // namespace
}  // namespace esc::vectors
