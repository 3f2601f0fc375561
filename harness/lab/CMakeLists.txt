escapement_stage(lab esc_model ${SECCOMP_LIBRARY})
