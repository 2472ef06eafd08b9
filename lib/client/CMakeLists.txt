settle_module(client settle_json settle_base)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(settle_shared SHARED ${sources})
target_include_directories(settle_shared PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(settle_shared PRIVATE settle_json settle_base)
target_link_options(settle_shared PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
set_target_properties(settle_shared PROPERTIES
                      OUTPUT_NAME settle VERSION ${PROJECT_VERSION} SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      PUBLIC_HEADER ${CMAKE_CURRENT_SOURCE_DIR}/settle.h)
