# libcsv has no pkg-config file.
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(settle ${sources})
target_include_directories(settle PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(settle PRIVATE settle_client settle_model ${CSV_LIBRARY})
target_link_options(settle PRIVATE LINKER:--as-needed)
