find_package(Threads REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(GTest REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(simdjson REQUIRED)
find_package(tl-expected REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

# Found as plain files: their package configurations ask for parts that Proofbox does not use.
find_library(CARES_LIBRARY cares REQUIRED)
find_library(CPPREST_LIBRARY cpprest REQUIRED)
find_library(JEMALLOC_LIBRARY jemalloc REQUIRED)
find_library(NGHTTP2_LIBRARY nghttp2 REQUIRED)
find_library(PROMETHEUS_LIBRARY prometheus-cpp-core REQUIRED)
find_library(PSL_LIBRARY psl REQUIRED)
find_library(SECCOMP_LIBRARY libseccomp.a REQUIRED)
find_library(SQLITE_LIBRARY libsqlite3.a REQUIRED)
find_file(PUBLIC_SUFFIX_LIST public_suffix_list.dat PATHS /usr/share/publicsuffix REQUIRED)

# The plugin is static and speaks no TLS, so digests and signatures do not bring in OpenSSL.
find_library(SODIUM_LIBRARY libsodium.a REQUIRED)
