# The workload's side of a pod, which is not trusted. It is part of the guard's program, so that a pod needs one file.
proofbox_library(runner proofbox_guard)
target_compile_options(proofbox_runner PRIVATE $<$<CONFIG:Release>:-Os>)
