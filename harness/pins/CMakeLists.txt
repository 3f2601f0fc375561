escapement_stage(pins esc_target)
