#include "harness/run/message.h"

#include <nlohmann/json.hpp>

#include "harness/sys/document.h"

namespace esc::run {
namespace {

using Json = nlohmann::json;
using model::Row;

constexpr std::array kTexts{std::pair("refusal", &Row::refusal),
                            std::pair("control", &Row::control),
                            std::pair("witness", &Row::witness), std::pair("reason", &Row::reason),
                            std::pair("fix", &Row::fix)};

Json encode_row(const Row& row) {
  Json json{{"id", row.id}, {"verdict", sys::name_of(row.verdict)}, {"deferred", row.deferred}};
  for (const auto& [key, text] : kTexts) json[key] = row.*text;
  if (row.evidence) json["evidence"] = sys::name_of(*row.evidence);
  if (row.record) json["record"] = *row.record;
  return json;
}

Row decode_row(const sys::Node& node, const vectors::Catalogue& catalogue) {
  const model::Description* const about = catalogue.describe(node.required("id").text());
  if (about == nullptr) {
    node["id"].reject("is no vector");
    return {};
  }
  Row row = model::blank_row(*about);
  row.verdict = node.required("verdict").choice(model::Verdict::error);
  row.deferred = node["deferred"].boolean();
  for (const auto& [key, text] : kTexts) row.*text = node[key].text();
  if (node["evidence"]) row.evidence = node["evidence"].choice<model::Evidence>();
  if (node["record"]) row.record = node["record"].text();
  return row;
}

constexpr std::array kStepTexts{std::pair("launch", &TracedStep::launch),
                                std::pair("caller", &TracedStep::caller),
                                std::pair("attempt", &TracedStep::attempt)};
constexpr std::array kStepLines{std::pair("canary", &TracedStep::canary),
                                std::pair("calls", &TracedStep::calls),
                                std::pair("findings", &TracedStep::findings)};

Json encode_step(const TracedStep& step) {
  Json json{{"control", step.control}};
  for (const auto& [key, text] : kStepTexts) json[key] = step.*text;
  for (const auto& [key, lines] : kStepLines) {
    for (const auto& [label, text] : step.*lines)
      json[key].push_back({{"label", label}, {"text", text}});
  }
  return json;
}

TracedStep decode_step(const sys::Node& node) {
  TracedStep step{.control = node["control"].boolean()};
  for (const auto& [key, text] : kStepTexts) step.*text = node[key].text();
  for (const auto& [key, lines] : kStepLines) {
    for (const sys::Node& line : node[key].items())
      (step.*lines).emplace_back(line["label"].text(), line["text"].text());
  }
  return step;
}

}  // namespace

std::string encode(const LabMessage& message) {
  Json json{{"problems", message.problems}, {"held_vcpu", message.held_vcpu}};
  for (const Row& row : message.rows) json["rows"].push_back(encode_row(row));
  for (const TracedStep& step : message.steps) json["steps"].push_back(encode_step(step));
  for (const auto& [name, pin] : message.pins)
    json["pins"][name] = {{"version", pin.version}, {"sha256", pin.sha256}};
  for (const auto& [name, part] : message.exposure)
    json["exposure"][name] = {{"items", part.items}, {"unmeasured", part.unmeasured}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Result<LabMessage> decode_message(std::string_view line, const vectors::Catalogue& catalogue) {
  ESC_LET(const sys::Document document,
          sys::Document::parse(std::string(line), "the lab's message"));
  const sys::Node root = document.root();
  LabMessage message{.problems = root["problems"].texts(),
                     .held_vcpu = root["held_vcpu"].boolean()};
  for (const sys::Node& row : root["rows"].items())
    message.rows.push_back(decode_row(row, catalogue));
  for (const sys::Node& step : root["steps"].items()) message.steps.push_back(decode_step(step));
  for (const sys::Node& pin : root["pins"].members())
    message.pins[pin.key()] = {pin["version"].text(), pin["sha256"].text()};
  for (const sys::Node& part : root["exposure"].members()) {
    const Strings items = part["items"].texts();
    message.exposure[part.key()] = {{items.begin(), items.end()}, part["unmeasured"].text()};
  }
  ESC_TRY(document.status());
  return message;
}

}  // namespace esc::run
