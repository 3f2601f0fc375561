escapement_stage(bench esc_lab esc_target OpenSSL::SSL PkgConfig::mnl)
