#include "vectors/requirements.h"

#include <algorithm>

#include "vectors/data.h"

namespace esc::vectors {

namespace data {
#define ESC_ENTRY(part) Entries part();
#include "tables/data.inc"
#undef ESC_ENTRY
}  // namespace data

wire::RequirementsList requirements() {
  static const data::Entries kAll = [] {
    data::Entries all;
    for (data::Entries (*part)() : {
#define ESC_ENTRY(part) data::part,
#include "tables/data.inc"
#undef ESC_ENTRY
         }) {
      std::ranges::move(part(), std::back_inserter(all));
    }
    return all;
  }();
  return kAll;
}

}  // namespace esc::vectors
