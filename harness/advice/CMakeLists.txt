escapement_stage(advice esc_policy esc_report esc_target nlohmann_json::nlohmann_json)
