// Every output format, for each thing that can be printed.
#pragma once

#include "harness/model/date.h"
#include "harness/report/json.h"
#include "harness/report/table.h"

namespace esc::report {

enum class Format { table, json };
constexpr auto names(Format) { return sys::Names<2>{"table", "json"}; }

constexpr std::string_view extension(Format format) {
  return sys::Names<2>{".txt", ".json"}.at(static_cast<std::size_t>(format));
}

template <typename Subject>
std::string render(const Subject& subject, Format format, model::Date today, bool colour = false) {
  switch (format) {
    case Format::json:
      return json(subject, today);
    case Format::table:
      break;
  }
  return table(subject, today, colour);
}

}  // namespace esc::report
