escapement_stage(host esc_lab esc_target esc_vm OpenSSL::SSL PkgConfig::mnl)
