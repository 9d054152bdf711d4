file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/simulation/|/pool_model")
add_executable(proofbox-tests ${sources} ${CMAKE_CURRENT_SOURCE_DIR}/simulation/api_server.cc)
compile_by_folder(proofbox-tests)
target_link_libraries(proofbox-tests PRIVATE proofbox_operator proofbox_supervisor proofbox_runner proofbox_gateway proofbox_store proofbox_archiver proofbox_cli GTest::gmock)
set_source_files_properties(released/released_formats_test.cc PROPERTIES
                            COMPILE_DEFINITIONS RELEASED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/released")
# libarchive names Nettle's functions in code that is dropped. The linker then objects that only libcurl brings Nettle.
target_link_options(proofbox-tests PRIVATE LINKER:--copy-dt-needed-entries)
# Optimising the tests would take longer than running them.
target_compile_options(proofbox-tests PRIVATE -O0 -U_FORTIFY_SOURCE)

# This one is optimised, since it runs thousands of histories.
file(GLOB_RECURSE simulation CONFIGURE_DEPENDS simulation/*.cc)
add_executable(proofbox-simulation ${simulation} ${CMAKE_CURRENT_SOURCE_DIR}/support/pool_model.cc)
compile_by_folder(proofbox-simulation)
target_link_libraries(proofbox-simulation PRIVATE proofbox_operator proofbox_supervisor proofbox_guard)
