#include "harness/run/lab_request.h"

#include <nlohmann/json.hpp>

#include "harness/sys/document.h"
#include "harness/target/load.h"
#include "vectors/catalogue.h"

namespace esc::run {

std::string encode(const LabRequest& request) {
  nlohmann::json programs = nlohmann::json::object();
  for (const auto& [name, path] : request.target.programs) programs[name] = path.string();
  const nlohmann::json json{{"text", request.target.text},
                            {"file", request.target.file},
                            {"folder", request.target.folder.string()},
                            {"programs", programs},

                            {"time", request.time.count()},
                            {"ids", request.ids},
                            {"pins", request.pins},
                            {"traced", request.traced},
                            {"command", request.command},
                            {"held", Strings(request.held.begin(), request.held.end())},
                            {"user", sys::name_of(request.user)}};
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Result<LabRequest> decode_request(const std::string& text) {
  ESC_LET(const sys::Document document, sys::Document::parse(text, "the lab's order"));
  const sys::Node root = document.root();
  LabRequest request{.time = std::chrono::milliseconds(root["time"].integer()),
                     .ids = root["ids"].texts(),
                     .pins = root["pins"].boolean(),
                     .traced = root["traced"].boolean(),
                     .command = root["command"].texts(),
                     .user = root["user"].choice<model::User>()};
  ESC_LET(request.target, target::parse(root["text"].text(), root["file"].text(),
                                        root["folder"].text(), vectors::vocabulary()));
  for (const sys::Node& program : root["programs"].members())
    request.target.programs[program.key()] = program.text();
  for (const std::string& path : root["held"].texts()) request.held.emplace_back(path);
  ESC_TRY(document.status());
  return request;
}

}  // namespace esc::run
