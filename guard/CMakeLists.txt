proofbox_library(guard proofbox_wire proofbox_policy proofbox_baseline proofbox_yaml ${SECCOMP_LIBRARY} ${SQLITE_LIBRARY})
proofbox_program(guard)
target_link_libraries(proofbox-guard PRIVATE proofbox_runner)
# Every pod has a copy, and the code that relays bytes is in lib/.
target_compile_options(proofbox_guard PRIVATE $<$<CONFIG:Release>:-Os>)
# It runs in images that have no C library.
target_link_options(proofbox-guard PRIVATE -static-pie)
# OpenSSL has so many relocations that packing them saves a twelfth of the program.
target_link_options(proofbox-guard PRIVATE LINKER:-z,pack-relative-relocs)
