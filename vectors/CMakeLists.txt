escapement_table(families.inc .cc "\\.inside\\.cc$|^[^/]*$|/_")
escapement_stage(vectors esc_bench)
