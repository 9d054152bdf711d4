proofbox_library(gateway proofbox_kube proofbox_metrics proofbox_policy proofbox_wire ZLIB::ZLIB)
proofbox_program(gateway)
target_link_libraries(proofbox-gateway PRIVATE $<$<CONFIG:Release>:${JEMALLOC_LIBRARY}>)
