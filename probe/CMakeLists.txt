# The attempts lie with their vectors.
escapement_table(attempts.inc ${PROJECT_SOURCE_DIR}/vectors .inside.cc "/_|^shared/")
file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB_RECURSE attempts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/vectors/*.inside.cc)

escapement_helper(escapement-probe ${sources} ${attempts})
target_link_libraries(escapement-probe PRIVATE esc_requirements)
# Small, because it may travel by standard input.
target_compile_options(escapement-probe PRIVATE -Os)
set_target_properties(escapement-probe PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
escapement_unity(escapement-probe)
