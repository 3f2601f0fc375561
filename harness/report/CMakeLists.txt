escapement_stage(report esc_gate nlohmann_json::nlohmann_json pugixml::pugixml)
