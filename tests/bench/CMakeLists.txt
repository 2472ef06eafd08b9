# For the benchmark's own test and the linters. ./dev bench compiles them apart, optimised.
add_executable(bench_load load.c)
target_link_libraries(bench_load PRIVATE PkgConfig::pq)
add_executable(bench_link link.c)
