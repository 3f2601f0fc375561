escapement_table(commands.inc ${CMAKE_CURRENT_SOURCE_DIR} _command.cc "^$")

file(GLOB stages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/harness ../*/CMakeLists.txt)
list(TRANSFORM stages REPLACE "(.*)/CMakeLists.txt" "esc_\\1")
list(REMOVE_ITEM stages esc_cli)
escapement_stage(cli ${stages} CLI11::CLI11)

add_executable(escapement main.cc)
target_link_libraries(escapement PRIVATE esc_cli)
target_link_options(escapement PRIVATE ${escapement_static})
set_target_properties(escapement PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
