cmake_minimum_required(VERSION 3.20)
project(settle VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Runs groups of SQL jobs on PostgreSQL, each effect at most once")

option(SETTLE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SETTLE_WERROR "Treat compiler warnings as errors" OFF)
option(SETTLE_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE SETTLE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -Wno-missing-field-initializers)
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_compile_options(-fstack-protector-strong
                    "$<$<CONFIG:Release,RelWithDebInfo>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
add_link_options(LINKER:-z,relro,-z,now)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELWITHDEBINFO ON)
if(SETTLE_WERROR)
  add_compile_options(-Werror)
endif()
if(SETTLE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(pq REQUIRED IMPORTED_TARGET libpq>=14)
pkg_check_modules(event REQUIRED IMPORTED_TARGET libevent>=2.1)
pkg_check_modules(tls REQUIRED IMPORTED_TARGET libevent_openssl>=2.1 libssl>=3.0 libcrypto)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.87)
pkg_check_modules(yajl REQUIRED IMPORTED_TARGET yajl)
pkg_check_modules(confuse REQUIRED IMPORTED_TARGET libconfuse)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

include(daemon/pg/queries.cmake)

# Makes the current folder the static library settle_<name>, linked to the remaining arguments.
function(settle_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  file(GLOB queries RELATIVE ${PROJECT_SOURCE_DIR}/daemon *.sql)
  list(TRANSFORM queries REPLACE ".+" "${queries_folder}/\\0.c")
  add_library(settle_${name} STATIC ${sources} ${queries})
  target_include_directories(settle_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
  target_link_libraries(settle_${name} PUBLIC ${ARGN})
endfunction()

file(GLOB modules CONFIGURE_DEPENDS lib/*/CMakeLists.txt daemon/*/CMakeLists.txt
     systemd/CMakeLists.txt)
foreach(module ${modules})
  get_filename_component(folder ${module} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

if(SETTLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
