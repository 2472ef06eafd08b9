# What `cmake --install` puts where, and the Debian package.

install(TARGETS settled settle settle-http settle_shared)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME settle.conf)
install(FILES settle.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME settle)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC USE_SOURCE_PERMISSIONS
        PATTERN man EXCLUDE PATTERN __pycache__ EXCLUDE)

configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)

find_program(SCDOC scdoc)
if(SCDOC)
  foreach(page settle.1 settled.8 settled.conf.5)
    set(source ${PROJECT_SOURCE_DIR}/docs/man/${page}.scd)
    add_custom_command(OUTPUT ${page}.gz DEPENDS ${source}
                       COMMAND ${SCDOC} < ${source} > ${page}
                       COMMAND gzip -9 --no-name --force ${page})
    list(APPEND pages ${page}.gz)
    string(REGEX MATCH "[0-9]$" section ${page})
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}.gz
            DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  endforeach()
  add_custom_target(man ALL DEPENDS ${pages})
else()
  message(STATUS "scdoc was not found, so no manual pages will be installed")
endif()

include(package/package.cmake)
