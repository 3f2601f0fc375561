escapement_stage(policy esc_model PkgConfig::seccomp pugixml::pugixml)
if(TARGET policy_test)
  target_compile_definitions(policy_test PRIVATE
                             ESCAPEMENT_POLICY_SEEDS="${PROJECT_SOURCE_DIR}/tests/corpus/policy")
endif()
