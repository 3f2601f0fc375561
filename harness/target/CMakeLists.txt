escapement_stage(target esc_model)
