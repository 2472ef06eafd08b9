pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# What every C test links to: the modules without I/O, cmocka, and the helpers of support/,
# which are included as "support/name.h".
file(GLOB helpers CONFIGURE_DEPENDS support/*.c)
add_library(settle_test_support STATIC ${helpers})
target_include_directories(settle_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(settle_test_support PUBLIC PkgConfig::cmocka settle_core settle_protocol)

# support/preloading.py builds its own copies, without sanitizers. These are for warnings and lint.
add_library(settle_test_preload OBJECT support/preload/clock.c support/preload/no_tls.c
            support/preload/resolver.c)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE settle_test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 120)
endforeach()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# Debian's python3-* packages are installed for the system's interpreter, whatever is on PATH.
find_program(SETTLE_PYTHON python3 HINTS /usr/bin REQUIRED)
# Many tests wait out a lease or a grace period, so one worker for each core leaves cores idle.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
math(EXPR workers "${cores} * 5 / 2")
add_test(NAME pytest COMMAND ${SETTLE_PYTHON} -m pytest --numprocesses ${workers} --maxprocesses 8
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(pytest PROPERTIES LABELS pytest
                     ENVIRONMENT SETTLE_BUILD=${PROJECT_BINARY_DIR})
