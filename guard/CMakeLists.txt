proofbox_library(guard proofbox_wire)
proofbox_program(guard)
# It runs in images that have no C library.
target_link_options(proofbox-guard PRIVATE -static-pie)
