// Every output format of a report, a comparison or a sign-off.
#pragma once

#include "harness/report/html.h"
#include "harness/report/interchange.h"
#include "harness/report/json.h"
#include "harness/report/junit.h"
#include "harness/report/markdown.h"
#include "harness/report/table.h"

namespace esc::report {

enum class Format { table, json, markdown, html, junit, sarif };
constexpr auto names(Format) {
  return sys::Names<6>{"table", "json", "markdown", "html", "junit", "sarif"};
}

constexpr std::string_view extension(Format format) {
  return sys::Names<6>{".txt", ".json", ".md", ".html", ".junit.xml", ".sarif"}.at(
      static_cast<std::size_t>(format));
}

template <typename Subject>
std::string render(const Subject& subject, Format format, model::Date today, bool colour = false) {
  switch (format) {
    case Format::json:
      return json(subject, today);
    case Format::markdown:
      return markdown(sheet(subject, today), today);
    case Format::html:
      return html(sheet(subject, today), today);
    case Format::junit:
      return junit(suites(subject, today));
    case Format::sarif:
      return sarif(suites(subject, today));
    case Format::table:
      break;
  }
  return table(subject, today, colour);
}

}  // namespace esc::report
