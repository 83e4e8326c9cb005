cmake_minimum_required(VERSION 3.24)
project(opweave LANGUAGES CXX)

option(OPWEAVE_PYTHON "Build the Python extension" ON)
option(OPWEAVE_FFT "Download the library of Fourier transforms, and build it in" ON)
option(OPWEAVE_TESTS "Build the C++ test and treat warnings as errors" OFF)
option(OPWEAVE_SANITIZE "Check addresses and undefined behaviour at run time" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let copies of the checkout share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Ninja's default is two more jobs than cores, and a job can need a gigabyte.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set_property(GLOBAL PROPERTY JOB_POOLS compile=${cores})
set(CMAKE_JOB_POOL_COMPILE compile)

find_package(OpenMP REQUIRED COMPONENTS CXX)
if(OPWEAVE_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
endif()

# Checked before the list of sources is read, and again by every build but that of `make op`.
set(check_generated ${Python_EXECUTABLE} -B -m codegen --check)
execute_process(
  COMMAND ${check_generated} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
add_custom_target(generated_is_fresh
                  COMMAND printenv OPWEAVE_JUST_GENERATED > /dev/null || ${check_generated}
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
include(generated/sources.cmake)

add_library(opweave_settings INTERFACE)
add_dependencies(opweave_settings generated_is_fresh)
target_include_directories(opweave_settings INTERFACE csrc generated)

# Each line `NAME = ...` of that file becomes the list flags_NAME.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS csrc/flags.cfg)
file(STRINGS csrc/flags.cfg settings REGEX "^[A-Za-z]")
foreach(setting ${settings})
  string(REGEX MATCH "^([^ ]+) = (.*)" _ ${setting})
  separate_arguments(flags_${CMAKE_MATCH_1} UNIX_COMMAND ${CMAKE_MATCH_2})
endforeach()
add_compile_options(${flags_all} -Wall -Wextra)
if(OPWEAVE_TESTS)
  add_compile_options(-Werror)
  # Clang finds a deprecated call inside libstdc++ 12's std::stable_sort.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endif()

if(OPWEAVE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -g1)
  add_link_options(${sanitizers})
endif()

set(runtime_folders core cpu cuda dispatch ops pack runner xla)
list(TRANSFORM runtime_folders REPLACE ".+" "csrc/\\0/*.cpp")
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS ${runtime_folders})
file(GLOB per_isa_sources
     csrc/cpu/copies/movers.cpp csrc/cpu/matmul/tiles.cpp
     csrc/cpu/rows/folds.cpp csrc/cpu/rows/scans.cpp)
set_source_files_properties(csrc/cpu/matmul/tiles.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
list(APPEND per_isa_sources ${GENERATED_CPU_SOURCES})
list(REMOVE_ITEM runtime_sources ${per_isa_sources})
list(FILTER runtime_sources EXCLUDE REGEX "/csrc/cpu/fft/")
add_subdirectory(csrc/cpu/fft)
add_library(opweave STATIC ${runtime_sources} $<TARGET_OBJECTS:fft> ${GENERATED_API_SOURCES})
target_link_libraries(opweave PUBLIC opweave_settings PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_compile_features(opweave PUBLIC cxx_std_20)

# A small op goes through all of these, and is a sixth quicker when their calls are inlined.
set(call_path arguments copy device dtype formula kernel_call memory scalar shape tensor)
list(TRANSFORM call_path REPLACE ".+" "csrc/core/\\0.cpp")
list(APPEND call_path csrc/dispatch/backend.cpp csrc/cpu/isa.cpp csrc/cpu/scratch.cpp
                      csrc/cpu/map/map.cpp csrc/cpu/copies/staging.cpp)
set_source_files_properties(${call_path} PROPERTIES UNITY_GROUP call_path)
# These take less time to compile than the headers that they share.
file(GLOB table_callers csrc/runner/*.cpp csrc/xla/*.cpp)
set_source_files_properties(${table_callers} PROPERTIES UNITY_GROUP table_callers)
set_target_properties(opweave PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

function(add_instruction_set isa)
  add_library(kernels_${isa} OBJECT ${per_isa_sources})
  target_link_libraries(kernels_${isa} PRIVATE opweave_settings)
  target_compile_definitions(kernels_${isa} PRIVATE OPWEAVE_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE
                         ${flags_${isa}} ${flags_kernels_${CMAKE_CXX_COMPILER_ID}})
  target_sources(opweave PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endfunction()

add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(isa ${flags_x86_64})
    add_instruction_set(${isa})
  endforeach()
endif()

if(OPWEAVE_PYTHON)
  find_package(pybind11 3 CONFIG REQUIRED)
  file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS csrc/python/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${python_sources} ${GENERATED_BINDING_SOURCES})
  target_link_libraries(_core PRIVATE opweave)
  # pybind11 takes longer to compile than any of these files, so they share it.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${python_sources} PROPERTIES UNITY_GROUP python)
  # GCC takes the empty payload of a std::optional for an unset value.
  target_compile_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  install(TARGETS _core DESTINATION opweave)
endif()

if(OPWEAVE_TESTS)
  add_executable(api_test tests/api_test.cpp)
  target_link_libraries(api_test PRIVATE opweave)

  add_executable(digest EXCLUDE_FROM_ALL tests/portability/digest.cpp generated/table/table.cpp)
  target_link_libraries(digest PRIVATE opweave)

  # On x86-64 the baseline has no fused multiply-add, without which many loops stay scalar.
  set(reported kernels_baseline)
  if(TARGET kernels_avx2)
    set(reported kernels_avx2)
  endif()
  foreach(flag ${flags_report_${CMAKE_CXX_COMPILER_ID}})
    target_compile_options(${reported} PRIVATE "SHELL:$<$<BOOL:${CCACHE}>:--ccache-skip> ${flag}")
  endforeach()
  set_property(TARGET ${reported} PROPERTY CXX_COMPILER_LAUNCHER
      sh ${PROJECT_SOURCE_DIR}/tests/keep_vector_report.sh ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()
