# The installed package: find_package(BatchLAS) gives BatchLAS::batchlas, and pkg-config knows batchlas.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/BatchLAS)
install(TARGETS batchlas EXPORT BatchLAS INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ ${generated}/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# Every dependency of the library is private, so the exported target is the whole configuration.
install(EXPORT BatchLAS NAMESPACE BatchLAS:: FILE BatchLASConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${generated}/BatchLASConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/BatchLASConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/batchlas.pc.in ${generated}/batchlas.pc @ONLY)
install(FILES ${generated}/batchlas.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
