# The tests build the C examples against an installed library. Building them here too keeps them in
# sight of the linters.
foreach(example submit event_loop)
  add_executable(example_${example} ${PROJECT_SOURCE_DIR}/docs/examples/${example}.c)
  target_link_libraries(example_${example} PRIVATE settle_shared)
endforeach()
