# Every build compiles the targets, so that they keep up. The preset `fuzz` links them with libFuzzer.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  if(PROOFBOX_FUZZ)
    add_executable(fuzz-${name} ${source})
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz-${name} PRIVATE proofbox_supervisor proofbox_guard proofbox_gateway)
endforeach()

if(PROOFBOX_FUZZ)
  # Clang 14 cannot compile a coroutine with this one of UBSan's checks.
  target_compile_options(proofbox_gateway PUBLIC -fno-sanitize=function)
endif()
