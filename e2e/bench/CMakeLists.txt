add_executable(proofbox-bench-decision decision.cc)
target_link_libraries(proofbox-bench-decision PRIVATE proofbox_policy)
