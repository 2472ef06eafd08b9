# ./run links the targets with clang's libFuzzer. Compiling them here keeps them in step with the
# libraries, and in sight of the linters.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(settle_fuzz_targets OBJECT ${sources})
target_link_libraries(settle_fuzz_targets PRIVATE settle_protocol)
