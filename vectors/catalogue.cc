#include "vectors/catalogue.h"

#include <algorithm>

#include "harness/sys/digest.h"
#include "vectors/check/_check.h"
#include "vectors/shared/calls/passing.h"
#include "vectors/vector.h"

namespace esc::vectors {

#define ESC_ENTRY(family) Family family();
#include "tables/families.inc"
#undef ESC_ENTRY

namespace {

constexpr std::string_view kClasses =
    "mount procfs ptrace sniff credential publish egress channel kernel flood lifecycle host";

Family all_families() {
  Family all;
  for (Family (*make)() : {
#define ESC_ENTRY(family) family,
#include "tables/families.inc"
#undef ESC_ENTRY
       }) {
    Family family = make();
    std::ranges::move(family.vectors, std::back_inserter(all.vectors));
    std::ranges::move(family.target_keys, std::back_inserter(all.target_keys));
    std::ranges::move(family.surveys, std::back_inserter(all.surveys));
    std::ranges::move(family.after_setup, std::back_inserter(all.after_setup));
  }
  std::ranges::stable_sort(all.vectors, {}, [](const Vector& vector) {
    return kClasses.find(model::class_of(vector.about.id));
  });
  return all;
}

Family with_checks(Family family, const model::Target& target) {
  for (const model::Check& check : target.checks) family.vectors.push_back(vector_for(check));
  return family;
}

}  // namespace

const Catalogue& Catalogue::built_in() {
  static const Catalogue kBuiltIn(all_families());
  return kBuiltIn;
}

Catalogue::Catalogue(const model::Target& target)
    : Catalogue(with_checks(built_in().whole(), target)) {}

Catalogue::Catalogue(Family whole)
    : whole_(std::make_shared<const Family>(std::move(whole))),
      vocabulary_{.target_keys = whole_->target_keys, .calls = exposure::call_names} {
  for (const Vector& vector : whole_->vectors) {
    descriptions_.push_back(vector.about);
    vocabulary_.ids.emplace_back(vector.about.id);
  }
}

const Vector* Catalogue::find(std::string_view id) const {
  const auto& all = whole_->vectors;
  const auto found =
      std::ranges::find(all, id, [](const Vector& vector) { return vector.about.id; });
  return found == all.end() ? nullptr : &*found;
}

const model::Description* Catalogue::describe(std::string_view id) const {
  const Vector* vector = find(id);
  return vector == nullptr ? nullptr : &vector->about;
}

std::string Catalogue::sha256() const {
  Strings lines{std::string(model::kCommonRefusals)};
  for (const model::Description& about : descriptions_) {
    if (model::class_of(about.id) != model::kCheckClass)
      lines.push_back(std::format("{} {} {}", about.id, sys::name_of(about.kind), about.refusals));
  }
  std::ranges::sort(lines);
  return sys::sha256(sys::join(lines, "\n"));
}

}  // namespace esc::vectors
