escapement_table(families.inc ${CMAKE_CURRENT_SOURCE_DIR} .cc "\\.inside\\.cc$|^[^/]*$|/_")
escapement_stage(vectors esc_bench esc_policy)
