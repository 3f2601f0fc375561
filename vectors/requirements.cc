#include "vectors/requirements.h"

#include "vectors/data.h"

namespace esc::vectors {

namespace data {
#define ESC_ENTRY(part) Entries part();
#include "tables/data.inc"
#undef ESC_ENTRY
}  // namespace data

wire::RequirementsList requirements(wire::Arch arch) {
  static std::array<data::Entries, names(wire::Arch{}).size()> lists;
  data::Entries& all = lists.at(static_cast<std::size_t>(arch));
  if (!all.empty()) return {all, arch};
  for (data::Entries (*part)() : {
#define ESC_ENTRY(part) data::part,
#include "tables/data.inc"
#undef ESC_ENTRY
       }) {
    for (wire::Requirements& vector : part())
      all.push_back(wire::for_arch(std::move(vector), arch));
  }
  return {all, arch};
}

std::optional<std::string> absence(std::string_view id, wire::Arch arch) {
  const wire::Requirements& vector = wire::requirements_of(requirements(arch), id);
  if (!vector.absent) return std::nullopt;
  return std::string(facts(facts(arch).abi).name) + " does not have " +
         std::string(vector.facility);
}

}  // namespace esc::vectors
