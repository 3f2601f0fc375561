escapement_stage(pins esc_model)
