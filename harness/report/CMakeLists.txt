escapement_stage(report esc_gate nlohmann_json::nlohmann_json ${PUGIXML_LIBRARY})
target_compile_definitions(esc_report PRIVATE ESCAPEMENT_VERSION="${PROJECT_VERSION}")

# The page loads nothing, so its style sheet and script are compiled in.
file(READ page.css page_style)
file(READ page.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css page.js)
configure_file(page.inc.in page.inc @ONLY)

if(BUILD_TESTING)
  target_compile_definitions(report_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
endif()
