# The libraries and headers, found by `pkg-config latens` and `find_package(latens)`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/latens)
install(TARGETS latens_shared latens_static EXPORT latens)
install(DIRECTORY include/latens TYPE INCLUDE)
install(EXPORT latens NAMESPACE latens:: FILE latens-targets.cmake DESTINATION ${config_dir})
write_basic_package_version_file(latens-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/latens-config.cmake ${PROJECT_BINARY_DIR}/latens-config-version.cmake
        DESTINATION ${config_dir})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/latens.pc.in latens.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/latens.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
