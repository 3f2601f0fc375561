# Whole runs of the built program. Each test beside the code covers one stage.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "_fuzz\\.cc$")
escapement_tests(system SOURCES ${sources} LINKS esc_report)
