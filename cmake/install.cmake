# What `make install` installs, and the .deb that `make package` makes of it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS tarn tarn_shared tarn_static)
install(DIRECTORY include/tarn TYPE INCLUDE)
install(FILES packaging/tarn.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completions/tarn.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME tarn)
install(FILES packaging/completions/tarn.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _tarn)
install(FILES packaging/completions/tarn.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES packaging/tarn@.service DESTINATION lib/systemd/system)
install(FILES packaging/sysusers.conf DESTINATION lib/sysusers.d RENAME tarn.conf)
install(FILES README.md packaging/alerts.yml TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

# Both files find the prefix from their own place, so that it can be chosen when installing.
set(pkgconfig_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH TARN_HEADERS_FROM_LIBRARY ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# As flags, not as modules: pkg-config would ask for those even of a program that links the shared library.
set(TARN_STATIC_FLAGS -lroaring -lpthread -lm)
foreach(package ${TARN_PACKAGES})
  list(APPEND TARN_STATIC_FLAGS ${${package}_LDFLAGS})
endforeach()
list(JOIN TARN_STATIC_FLAGS " " TARN_STATIC_LINE)
configure_file(packaging/tarn.pc.in tarn.pc @ONLY)
configure_package_config_file(packaging/tarn-config.cmake.in tarn-config.cmake
  INSTALL_DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/tarn PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(tarn-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tarn.pc DESTINATION ${pkgconfig_folder})
install(FILES ${PROJECT_BINARY_DIR}/tarn-config.cmake ${PROJECT_BINARY_DIR}/tarn-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/tarn)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tarn maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_DESCRIPTION "One small program, with no JVM and no cluster, that also keeps its tables healthy.
This package has the program, the C library with its headers, and the manual.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/debian/postinst)
include(CPack)
