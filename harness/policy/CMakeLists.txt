escapement_stage(policy esc_model PkgConfig::seccomp pugixml::pugixml)
