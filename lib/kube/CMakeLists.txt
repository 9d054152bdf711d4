proofbox_library(kube proofbox_base ${CPPREST_LIBRARY} OpenSSL::SSL Boost::headers yaml-cpp simdjson::simdjson)
set_source_files_properties(cpprest_transport.cc PROPERTIES COMPILE_DEFINITIONS _TURN_OFF_PLATFORM_STRING)
