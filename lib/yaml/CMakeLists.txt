# By name, so that the static guard gets the archive.
proofbox_library(yaml proofbox_base -lyaml-cpp)
