escapement_stage(model esc_sys esc_wire)
