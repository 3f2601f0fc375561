escapement_stage(policy esc_model PkgConfig::seccomp pugixml::pugixml)
if(TARGET policy_test)
  target_link_libraries(policy_test PRIVATE esc_requirements)
  target_compile_definitions(policy_test PRIVATE
                             ESCAPEMENT_POLICY_SEEDS="${PROJECT_SOURCE_DIR}/tests/corpus/policy")

  add_executable(kernel_agreement kernel_agreement_main.cc)
  target_compile_options(kernel_agreement PRIVATE -O0)
  target_link_libraries(kernel_agreement PRIVATE esc_policy esc_requirements GTest::gtest)
  add_test(NAME policy.kernel_agreement COMMAND escapement exec -- $<TARGET_FILE:kernel_agreement>)
endif()
if(TARGET policy_fuzz)
  target_link_libraries(policy_fuzz PRIVATE esc_requirements)
  # Each input is judged for every vector, which unoptimised leaves the fuzzer few runs.
  target_compile_options(esc_policy PRIVATE -O1)
  set_target_properties(esc_policy PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  target_compile_options(policy_fuzz PRIVATE -O1)
endif()
