# For the benchmark's own test and the linters. ./dev bench compiles it apart, optimised.
add_executable(bench_load load.c)
target_link_libraries(bench_load PRIVATE PkgConfig::pq)
