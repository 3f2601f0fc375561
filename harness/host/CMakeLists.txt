escapement_stage(host esc_lab esc_target OpenSSL::SSL PkgConfig::mnl)
