# By name, so that static programs get the archives.
proofbox_library(policy proofbox_api psl idn2 unistring)
target_include_directories(proofbox_policy PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS shapes.json ${PUBLIC_SUFFIX_LIST})

# Compiled in, so that every program judges alike wherever it runs.
file(READ shapes.json shapes)
file(CONFIGURE OUTPUT shapes.inc CONTENT "R\"json(@shapes@)json\"" @ONLY)

# libpsl says whether a name is a public suffix, but cannot list those below a name.
file(STRINGS ${PUBLIC_SUFFIX_LIST} suffixes ENCODING UTF-8 REGEX "^[a-z0-9*-]+\\.[a-z0-9-]+\\.[a-z0-9.-]+$")
list(JOIN suffixes " " suffixes)
file(CONFIGURE OUTPUT nested_suffixes.inc CONTENT "\"@suffixes@\"" @ONLY)
