escapement_stage(ruleset esc_run)
# The fuzz target takes single files, since the stage's library would bring in the whole lab.
if(BUILD_TESTING AND ESCAPEMENT_SANITIZE)
  add_executable(wiring_fuzz wiring_fuzz.cc wiring.cc statements.cc commands.cc commands_json.cc
                             commands_text.cc iptables.cc)
  target_link_libraries(wiring_fuzz PRIVATE esc_model -fsanitize=fuzzer)
  set_target_properties(wiring_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
elseif(BUILD_TESTING)
  add_library(wiring_fuzz OBJECT wiring_fuzz.cc)
  target_link_libraries(wiring_fuzz PRIVATE esc_model)
endif()

escapement_helper(escapement-ruleset attach_main.cc)
target_link_libraries(escapement-ruleset PRIVATE esc_ruleset)
