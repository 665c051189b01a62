# `cmake --install`, and the .deb and tarball that `cpack` makes of the same files.

include(GNUInstallDirs)

# The program writes its own manual page, from the definitions of its commands.
set(manual "${PROJECT_BINARY_DIR}/dumplens.1")
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:dumplens>\" manual COMMAND gzip -9n
                              OUTPUT_FILE \"${manual}.gz\" COMMAND_ERROR_IS_FATAL ANY)")

install(TARGETS dumplens dumplens-relay)
install(FILES "${manual}.gz" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${manual}.gz" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" RENAME dumplens-relay.1.gz)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs TYPE DOC)
if(DUMPLENS_PAGE)
  install(FILES "${DUMPLENS_PAGE}" DESTINATION "${CMAKE_INSTALL_DATADIR}/dumplens" RENAME index.html)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The Dumplens project")
set(CPACK_PACKAGE_DESCRIPTION
    "Reads the tensors that a training run dumped, and says which operator went
wrong, why, and on which source line: in a terminal or in a web page.")
set(CPACK_PACKAGE_FILE_NAME
    "dumplens-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
string(TOLOWER "${CPACK_PACKAGE_FILE_NAME}" CPACK_PACKAGE_FILE_NAME)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
