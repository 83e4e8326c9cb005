
# Appended to CMakeLists.txt in a copy of the checkout, so that it compiles only generated code.
# The hand-written sources are those of the real build, whose objects stand in for them.
list(TRANSFORM flags_x86_64 PREPEND kernels_ OUTPUT_VARIABLE kernel_targets)
foreach(target opweave _core kernels_baseline ${kernel_targets})
  if(NOT TARGET ${target})
    continue()
  endif()
  get_target_property(sources ${target} SOURCES)
  set(objects ${sources})
  list(FILTER sources EXCLUDE REGEX "/csrc/")
  list(FILTER objects INCLUDE REGEX "/csrc/")
  list(TRANSFORM objects REPLACE "^.*/(csrc/.*)" "${REAL_BUILD}/CMakeFiles/${target}.dir/\\1.o")
  set_property(TARGET ${target} PROPERTY SOURCES ${sources})
  if(target STREQUAL _core)
    target_sources(_core PRIVATE ${objects})
  else()
    target_sources(opweave PRIVATE ${objects})
  endif()

  # Only the kernels of the best instruction set here are optimised as a user's would be.
  list(GET RUNNABLE_ISAS -1 best)
  if(NOT target STREQUAL kernels_${best})
    target_compile_options(${target} PRIVATE -O0)
  endif()
endforeach()
