proofbox_library(store proofbox_wire CURL::libcurl)
proofbox_program(store)
