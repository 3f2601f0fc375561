# The program finds libexec/ and bundled/ beside itself, so bin/ holds only a relative link.
install(TARGETS escapement DESTINATION lib/escapement)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/fixtures/ DESTINATION lib/escapement/bundled
        USE_SOURCE_PERMISSIONS REGEX "(\\.cc|\\.h|\\.cmake|/CMakeLists\\.txt|/__pycache__|/product)$" EXCLUDE)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/link)
file(CREATE_LINK ../lib/escapement/escapement ${CMAKE_CURRENT_BINARY_DIR}/link/escapement SYMBOLIC)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/link/ DESTINATION bin)

add_executable(describe_commands describe_main.cc completion.cc man_page.cc)
target_link_libraries(describe_commands PRIVATE esc_cli)
set(generated escapement.1 escapement.bash _escapement escapement.fish)
list(TRANSFORM generated PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(OUTPUT ${generated} COMMAND describe_commands ${CMAKE_CURRENT_BINARY_DIR}
                   DEPENDS describe_commands)
add_custom_target(manual ALL DEPENDS ${generated})

install(FILES ${CMAKE_CURRENT_BINARY_DIR}/escapement.1 DESTINATION share/man/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/escapement.bash
        DESTINATION share/bash-completion/completions RENAME escapement)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_escapement DESTINATION share/zsh/vendor-completions)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/escapement.fish DESTINATION share/fish/vendor_completions.d)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/escapement)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/ci/workflows DESTINATION share/escapement
        USE_SOURCE_PERMISSIONS)
file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/reports/*.schema.json)
install(FILES ${schemas} DESTINATION share/escapement/schemas)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME escapement-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The escapement maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "escape tests and release sign-off for Linux sandboxes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "escapement starts a sandbox inside a sealed lab, makes one harmless attempt\nper escape vector, watches from outside, and prints what was blocked.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap, git, iproute2, nftables, procps, socat, uidmap")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "iptables, qemu-system-x86, runc")
include(CPack)

if(BUILD_TESTING)
  add_test(NAME packaging.installed
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed_test ${PROJECT_BINARY_DIR})
endif()
