escapement_stage(policy esc_model PkgConfig::seccomp pugixml::pugixml)
if(TARGET policy_test)
  target_compile_definitions(policy_test PRIVATE
                             ESCAPEMENT_POLICY_SEEDS="${PROJECT_SOURCE_DIR}/tests/corpus/policy")

  add_executable(kernel_agreement kernel_agreement_main.cc)
  target_compile_options(kernel_agreement PRIVATE -O0)
  target_link_libraries(kernel_agreement PRIVATE esc_policy GTest::gtest)
  add_test(NAME policy.kernel_agreement COMMAND escapement exec -- $<TARGET_FILE:kernel_agreement>)
endif()
if(TARGET policy_fuzz)
  # The one file of that stage that reads a ruleset; its library would bring in the whole lab.
  target_sources(policy_fuzz PRIVATE ../ruleset/wiring.cc)
  # Each input is judged for every vector, which unoptimised leaves the fuzzer few runs.
  target_compile_options(esc_policy PRIVATE -O1)
  target_compile_options(policy_fuzz PRIVATE -O1)
endif()
