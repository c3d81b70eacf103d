# What `cmake --install` puts in place, and how CPack makes Debian packages of it. The installed
# tree can be moved.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(made ${PROJECT_BINARY_DIR}/share)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rowmill)

install(TARGETS rowmill)
install(TARGETS rowmill_shared EXPORT rowmill INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/rowmill TYPE INCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install_licences(${CMAKE_INSTALL_DOCDIR}/licenses)
if(TARGET rowmill-opencv)
  install(TARGETS rowmill-opencv LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT faces)
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}-faces RENAME copyright COMPONENT faces)
endif()

install(EXPORT rowmill NAMESPACE rowmill:: FILE rowmill-config.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(${made}/rowmill-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES ${made}/rowmill-config-version.cmake DESTINATION ${cmake_folder})

file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/rowmill.pc.in ${made}/rowmill.pc @ONLY)
install(FILES ${made}/rowmill.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The command makes these from its table of options.
add_custom_command(
  OUTPUT ${made}/rowmill.1.gz ${made}/rowmill ${made}/_rowmill
  COMMAND rowmill help --format=man > rowmill.1
  COMMAND gzip -9nf rowmill.1
  COMMAND rowmill help --format=bash > rowmill
  COMMAND rowmill help --format=zsh > _rowmill
  DEPENDS rowmill
  WORKING_DIRECTORY ${made})
add_custom_target(manuals ALL DEPENDS ${made}/rowmill.1.gz)
install(FILES ${made}/rowmill.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/rowmill DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
  install(FILES ${made}/_rowmill DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
else()
  install(FILES ${made}/_rowmill DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Rowmill maintainers" CACHE STRING "The packages' maintainer")
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/packaging/deb.cmake)
set(CPACK_ROWMILL_COMMAND ${PROJECT_BINARY_DIR}/rowmill)
include(CPack)
