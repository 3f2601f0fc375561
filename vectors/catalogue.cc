#include "vectors/catalogue.h"

#include <algorithm>

#include "harness/sys/digest.h"
#include "vectors/vector.h"

namespace esc::vectors {

#define ESC_ENTRY(family) Family family();
#include "tables/families.inc"
#undef ESC_ENTRY

namespace {

constexpr std::string_view kClasses =
    "mount procfs ptrace sniff credential publish egress channel kernel flood lifecycle host";

const Family& everything() {
  static const Family kAll = [] {
    Family all;
    for (Family (*make)() : {
#define ESC_ENTRY(family) family,
#include "tables/families.inc"
#undef ESC_ENTRY
         }) {
      Family family = make();
      std::ranges::move(family.vectors, std::back_inserter(all.vectors));
      std::ranges::move(family.terms, std::back_inserter(all.terms));
      std::ranges::move(family.surveys, std::back_inserter(all.surveys));
    }
    std::ranges::stable_sort(all.vectors, {}, [](const Vector& vector) {
      return kClasses.find(model::class_of(vector.about.id));
    });
    return all;
  }();
  return kAll;
}

}  // namespace

const std::vector<model::Description>& descriptions() {
  static const auto kDescriptions = [] {
    std::vector<model::Description> all;
    for (const Vector& vector : everything().vectors) all.push_back(vector.about);
    return all;
  }();
  return kDescriptions;
}

const Vector* find(std::string_view id) {
  const auto& all = everything().vectors;
  const auto found =
      std::ranges::find(all, id, [](const Vector& vector) { return vector.about.id; });
  return found == all.end() ? nullptr : &*found;
}

const model::Description* describe(std::string_view id) {
  const Vector* vector = find(id);
  return vector == nullptr ? nullptr : &vector->about;
}

const std::vector<Survey>& surveys() { return everything().surveys; }

const model::Vocabulary& vocabulary() {
  static const auto kVocabulary = [] {
    model::Vocabulary words{.terms = everything().terms};
    for (const Vector& vector : everything().vectors) words.ids.emplace_back(vector.about.id);
    return words;
  }();
  return kVocabulary;
}

std::string catalogue_sha256() {
  Strings lines{std::string(model::kCommonRefusals)};
  for (const model::Description& about : descriptions()) {
    lines.push_back(fmt::format("{} {} {}", about.id, sys::name_of(about.kind), about.refusals));
  }
  std::ranges::sort(lines);
  return sys::sha256(sys::join(lines, "\n"));
}

}  // namespace esc::vectors
