file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(proofbox-tests ${sources})
target_link_libraries(proofbox-tests PRIVATE proofbox_operator proofbox_supervisor proofbox_guard proofbox_cli GTest::gmock)
# Optimising the tests would take longer than running them.
target_compile_options(proofbox-tests PRIVATE -O0 -U_FORTIFY_SOURCE)
