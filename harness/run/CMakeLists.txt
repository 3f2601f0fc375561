escapement_stage(run esc_vectors esc_vm esc_report esc_gate esc_pins)
target_compile_definitions(esc_run PUBLIC ESCAPEMENT_VERSION="${PROJECT_VERSION}")
