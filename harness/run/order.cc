#include "harness/run/order.h"

#include <nlohmann/json.hpp>

#include "harness/sys/document.h"
#include "harness/target/load.h"
#include "vectors/catalogue.h"

namespace esc::run {

std::string encode(const Order& order) {
  nlohmann::json programs = nlohmann::json::object();
  for (const auto& [name, path] : order.target.programs) programs[name] = path.string();
  const nlohmann::json json{{"text", order.target.text},
                            {"file", order.target.file},
                            {"folder", order.target.folder.string()},
                            {"programs", programs},

                            {"time", order.time.count()},
                            {"ids", order.ids},
                            {"pins", order.pins},
                            {"command", order.command},
                            {"held", Strings(order.held.begin(), order.held.end())},
                            {"user", sys::name_of(order.user)}};
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Result<Order> decode_order(const std::string& text) {
  ESC_LET(const sys::Document document, sys::Document::parse(text, "the lab's order"));
  const sys::Node root = document.root();
  Order order{.time = std::chrono::milliseconds(root["time"].integer()),
              .ids = root["ids"].texts(),
              .pins = root["pins"].boolean(),
              .command = root["command"].texts(),
              .user = root["user"].choice<model::User>()};
  ESC_LET(order.target, target::parse(root["text"].text(), root["file"].text(),
                                      root["folder"].text(), vectors::vocabulary()));
  for (const sys::Node& program : root["programs"].members())
    order.target.programs[program.key()] = program.text();
  for (const std::string& path : root["held"].texts()) order.held.emplace_back(path);
  ESC_TRY(document.status());
  return order;
}

}  // namespace esc::run
