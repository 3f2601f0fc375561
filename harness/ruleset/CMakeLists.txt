escapement_stage(ruleset esc_run esc_policy)

escapement_helper(escapement-ruleset attach_main.cc)
target_link_libraries(escapement-ruleset PRIVATE esc_ruleset)
