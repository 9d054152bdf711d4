proofbox_library(base nlohmann_json::nlohmann_json tl::expected ${SODIUM_LIBRARY} Threads::Threads)
# Debian has spdlog and fmt as shared libraries only, which the static guard cannot link.
set_source_files_properties(log.cc PROPERTIES COMPILE_DEFINITIONS "SPDLOG_FMT_EXTERNAL;FMT_HEADER_ONLY")
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS PROOFBOX_VERSION="${PROJECT_VERSION}")
