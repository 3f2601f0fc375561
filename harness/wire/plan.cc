#include "harness/wire/plan.h"

#include <charconv>

namespace esc::wire {
namespace {

constexpr std::string_view kMark = "\nescapement-plan ";

std::optional<std::size_t> to_number(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

// Takes LENGTH:BYTES fields from the front. Once it has failed, it gives empty ones.
struct Fields {
  std::string_view rest;
  bool failed = false;

  std::string text() {
    const std::size_t colon = rest.find(':');
    const auto length = to_number(rest.substr(0, colon));
    failed = failed || colon == rest.npos || !length || *length > rest.size() - colon - 1;
    if (failed) return "";
    const std::string_view field = rest.substr(colon + 1, *length);
    rest.remove_prefix(colon + 1 + *length);
    return std::string(field);
  }
  std::size_t number() {
    const auto value = to_number(text());
    failed = failed || !value;
    return value.value_or(0);
  }
};

}  // namespace

std::string encode(const Plan& plan) {
  std::string body;
  const auto put = [&](const std::string& field) {
    body += std::to_string(field.size()) + ":" + field;
  };
  put(plan.key);
  put(plan.resume_folder);
  put(plan.scratch);
  put(std::to_string(plan.timeout_ms));
  put(plan.live ? "1" : "0");
  put(plan.traced ? "1" : "0");
  put(plan.kernel);
  for (const auto* list : {&plan.named_paths, &plan.machine_devices}) {
    put(std::to_string(list->size()));
    for (const std::string& item : *list) put(item);
  }
  for (const Step& step : plan.steps) {
    put(step.attempt);
    put(step.last ? "1" : "0");
    put(std::to_string(step.arguments.size()));
    for (const auto& [name, value] : step.arguments) {
      put(name);
      put(value);
    }
  }
  return body + std::string(kMark) + std::to_string(body.size());
}

std::optional<Plan> decode_plan(std::string_view file) {
  const std::size_t mark = file.rfind(kMark);
  if (mark == file.npos) return std::nullopt;
  const auto size = to_number(file.substr(mark + kMark.size()));
  if (!size || *size > mark) return std::nullopt;
  Fields fields{file.substr(mark - *size, *size)};
  Plan plan{fields.text(), fields.text(), fields.text(), static_cast<long>(fields.number())};
  plan.live = fields.number() != 0;
  plan.traced = fields.number() != 0;
  plan.kernel = fields.text();
  for (auto* list : {&plan.named_paths, &plan.machine_devices}) {
    for (std::size_t left = fields.number(); left > 0 && !fields.failed; --left)
      list->push_back(fields.text());
  }
  while (!fields.failed && !fields.rest.empty()) {
    Step& step = plan.steps.emplace_back(Step{.attempt = fields.text()});
    step.last = fields.number() != 0;
    for (std::size_t left = fields.number(); left > 0 && !fields.failed; --left) {
      std::string name = fields.text();
      step.with(std::move(name), fields.text());
    }
  }
  if (fields.failed) return std::nullopt;
  return plan;
}

}  // namespace esc::wire
