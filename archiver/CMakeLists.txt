proofbox_library(archiver proofbox_archive)
proofbox_program(archiver)
# It runs in images that have no C library. It is apart from the guard, so that an idle pod does not hold it in memory.
target_link_options(proofbox-archiver PRIVATE -static-pie)
