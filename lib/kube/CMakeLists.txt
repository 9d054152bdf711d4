proofbox_library(kube proofbox_net yaml-cpp simdjson::simdjson)
