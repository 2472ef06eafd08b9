file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(settled ${sources})
target_link_libraries(settled PRIVATE settle_server PkgConfig::confuse PkgConfig::systemd)
