proofbox_library(supervisor proofbox_wire proofbox_policy proofbox_net proofbox_yaml ${CARES_LIBRARY})
proofbox_program(supervisor)
# It passes a tenth more requests than with the C library's allocator.
target_link_libraries(proofbox-supervisor PRIVATE $<$<CONFIG:Release>:${JEMALLOC_LIBRARY}>)
