
# Appended to CMakeLists.txt in a copy of the checkout, so that it compiles only generated code.
list(TRANSFORM flags_x86_64 PREPEND kernels_ OUTPUT_VARIABLE kernel_targets)
list(GET RUNNABLE_ISAS -1 best)
foreach(target opweave _core kernels_baseline ${kernel_targets})
  if(NOT TARGET ${target})
    continue()
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/csrc/")
  set_property(TARGET ${target} PROPERTY SOURCES ${sources})
  # Only the kernels of the best instruction set here are optimised as a user's would be.
  if(NOT target STREQUAL kernels_${best})
    target_compile_options(${target} PRIVATE -O0)
  endif()
endforeach()
set_source_files_properties(generated/cpu/unoptimised.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The real build supplies the hand-written code, and those ops that it calls and this spec lacks.
# Where both have an op, this build's comes first and is kept.
file(GLOB python_objects ${REAL_BUILD}/CMakeFiles/_core.dir/Unity/*.o)
target_sources(_core PRIVATE ${python_objects})
target_link_libraries(opweave INTERFACE ${REAL_BUILD}/libopweave.a)
target_link_options(_core PRIVATE LINKER:--allow-multiple-definition,--no-as-needed)
