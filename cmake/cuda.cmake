# Sets KVTOOL_HAS_CUDA, and enables the language if a toolkit is wanted and present.
set(KVTOOL_HAS_CUDA OFF)
if(KVTOOL_CUDA)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    find_program(KVTOOL_NVCC nvcc PATHS /usr/local/cuda/bin)
    execute_process(COMMAND ${KVTOOL_NVCC} --version OUTPUT_VARIABLE banner ERROR_QUIET)
    if(banner MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
      set(CMAKE_CUDA_COMPILER ${KVTOOL_NVCC} CACHE FILEPATH "The CUDA compiler")
    endif()
  endif()
  if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    set(KVTOOL_HAS_CUDA ON)
  elseif(NOT KVTOOL_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "KVTOOL_CUDA is on, but no nvcc 12 or later was found")
  endif()
endif()

if(NOT KVTOOL_HAS_CUDA)
  message(STATUS "kvtool: building for the CPU only")
  return()
endif()

# By default: the GPU in this machine, or sm_90 if it has none.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities ERROR_QUIET RESULT_VARIABLE failed)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${capabilities}")
  string(REPLACE "." "" capabilities "${capabilities}")
  list(REMOVE_DUPLICATES capabilities)
  if(failed OR NOT capabilities)
    set(capabilities 90)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${capabilities} CACHE STRING "GPU architectures to build for")
endif()

enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

# CMake before 3.25.2 does not know how to ask nvcc for C++20.
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
