# The tests build the C example against an installed library. Building it here too keeps it in
# sight of the linters.
add_executable(example_submit ${PROJECT_SOURCE_DIR}/docs/examples/submit.c)
target_link_libraries(example_submit PRIVATE settle_shared)
