proofbox_library(net proofbox_io OpenSSL::SSL)
