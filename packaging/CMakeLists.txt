# The program finds libexec/ and bundled/ beside itself, so bin/ holds only a relative link.
install(TARGETS escapement DESTINATION lib/escapement)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/fixtures/ DESTINATION lib/escapement/bundled
        USE_SOURCE_PERMISSIONS REGEX "(\\.cc|\\.h|\\.cmake|/CMakeLists\\.txt|/__pycache__|/product)$" EXCLUDE)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/link)
file(CREATE_LINK ../lib/escapement/escapement ${CMAKE_CURRENT_BINARY_DIR}/link/escapement SYMBOLIC)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/link/ DESTINATION bin)

configure_file(allow-user-namespaces ${PROJECT_BINARY_DIR}/libexec COPYONLY)
configure_file(apparmor-profile.in ${PROJECT_BINARY_DIR}/libexec COPYONLY)
install(PROGRAMS allow-user-namespaces DESTINATION lib/escapement/libexec)
install(FILES apparmor-profile.in DESTINATION lib/escapement/libexec)

# A build for another architecture takes these from one for this machine.
set(ESCAPEMENT_MANUAL ${CMAKE_CURRENT_BINARY_DIR} CACHE PATH "Holds the man page and the completions")
if(NOT CMAKE_CROSSCOMPILING)
  add_executable(describe_commands describe_main.cc completion.cc man_page.cc)
  target_link_libraries(describe_commands PRIVATE esc_cli)
  target_precompile_headers(describe_commands REUSE_FROM program_headers)
  set(generated escapement.1 escapement.bash _escapement escapement.fish)
  list(TRANSFORM generated PREPEND ${ESCAPEMENT_MANUAL}/)
  add_custom_command(OUTPUT ${generated} COMMAND describe_commands ${ESCAPEMENT_MANUAL}
                     DEPENDS describe_commands)
  add_custom_target(manual ALL DEPENDS ${generated})
endif()

install(FILES ${ESCAPEMENT_MANUAL}/escapement.1 DESTINATION share/man/man1)
install(FILES ${ESCAPEMENT_MANUAL}/escapement.bash
        DESTINATION share/bash-completion/completions RENAME escapement)
install(FILES ${ESCAPEMENT_MANUAL}/_escapement DESTINATION share/zsh/vendor-completions)
install(FILES ${ESCAPEMENT_MANUAL}/escapement.fish DESTINATION share/fish/vendor_completions.d)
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
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
  set(qemu qemu-system-arm)
else()
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
  set(qemu qemu-system-x86)
endif()
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst ${CMAKE_CURRENT_SOURCE_DIR}/postrm)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap, git, iproute2, nftables, procps, socat, uidmap")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "binutils, curl, gpgv, iptables, kmod, ${qemu}, runc, xz-utils, zstd")
include(CPack)

if(BUILD_TESTING)
  add_test(NAME packaging.installed
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed_test ${PROJECT_BINARY_DIR})
endif()
