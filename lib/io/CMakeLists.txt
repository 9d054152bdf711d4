proofbox_library(io proofbox_base Boost::headers)
