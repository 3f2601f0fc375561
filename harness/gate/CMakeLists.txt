escapement_stage(gate esc_model)
