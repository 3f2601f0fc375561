escapement_stage(run esc_lab esc_target)
