# cmake --install, find_package(kvtool) and CPack.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/kvtool)
install(TARGETS kvtool EXPORT kvtool INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/kvtool TYPE INCLUDE)
install(EXPORT kvtool NAMESPACE kvtool:: FILE kvtool-targets.cmake DESTINATION ${package_directory})

configure_file(cmake/kvtool-config.cmake.in kvtool-config.cmake @ONLY)
# A program written for one release keeps working with every later one.
write_basic_package_version_file(kvtool-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/kvtool-config.cmake
              ${PROJECT_BINARY_DIR}/kvtool-config-version.cmake DESTINATION ${package_directory})
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

if(TARGET kvtool-cli)
  install(TARGETS kvtool-cli)
  install(FILES ${PROJECT_BINARY_DIR}/tools/kvtool.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/tools/kvtool.bash RENAME kvtool
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
if(TARGET kvtool-mpi)
  # It is tied to one MPI, so it is installed only when asked for, with --component mpi.
  install(TARGETS kvtool-mpi COMPONENT mpi EXCLUDE_FROM_ALL)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The kvtool project")
  set(CPACK_PACKAGE_DESCRIPTION "Exact, ordered histograms, expansions, differences, reductions\nand look-ups on the GPU or the CPU, as a command and a static library.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, libhwy-dev")
  include(CPack)
endif()
