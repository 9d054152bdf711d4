proofbox_library(api proofbox_base)
