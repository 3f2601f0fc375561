escapement_stage(lab esc_model PkgConfig::seccomp)
