escapement_table(families.inc ${CMAKE_CURRENT_SOURCE_DIR} .cc "\\.(inside|data)\\.cc$|^[^/]*$|/_|^shared/")
escapement_stage(vectors esc_host esc_policy esc_requirements)

# The catalogue's plain data is a library apart, for the probe and for the policy stage's tests.
escapement_table(data.inc ${CMAKE_CURRENT_SOURCE_DIR} .data.cc "/_")
get_target_property(data esc_vectors SOURCES)
set(rest ${data})
list(FILTER data INCLUDE REGEX "(\\.data|/vectors/requirements)\\.cc$")
list(REMOVE_ITEM rest ${data})
set_target_properties(esc_vectors PROPERTIES SOURCES "${rest}")
escapement_unity(esc_vectors)
add_library(esc_requirements STATIC ${data})
target_link_libraries(esc_requirements PUBLIC esc_wire)
target_precompile_headers(esc_requirements REUSE_FROM program_headers)
escapement_unity(esc_requirements)

if(TARGET vectors_test)
  set_source_files_properties(catalogue_test.cc PROPERTIES COMPILE_DEFINITIONS
                              ESCAPEMENT_HARNESS="${PROJECT_SOURCE_DIR}/harness")
endif()
