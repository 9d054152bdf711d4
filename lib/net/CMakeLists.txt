# By name, so that static programs get the archives.
proofbox_library(net proofbox_io ssl crypto nghttp2)
