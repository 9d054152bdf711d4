proofbox_library(net proofbox_io OpenSSL::SSL ${NGHTTP2_LIBRARY})
