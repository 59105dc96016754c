# Built as a user would, in C++17 with no special flags: as part of kvtool's tests, or on its own
# against an installed kvtool. Each example is a test of what it prints.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET kvtool::kvtool)
  project(kvtool-examples CXX)
  find_package(kvtool REQUIRED)
  if(kvtool_HAS_CUDA)
    enable_language(CUDA)
  endif()
  enable_testing()
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)

function(add_example source expected)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE kvtool::kvtool)
  add_test(NAME Examples.${name} COMMAND ${name})
  set_tests_properties(Examples.${name} PROPERTIES PASS_REGULAR_EXPRESSION "^${expected}"
                                                   SKIP_REGULAR_EXPRESSION "skipped")
endfunction()

add_example(plain_cpp.cpp "a:2 b:1 c:1 2 keys")

find_path(KVTOOL_THRUST_DIR thrust/version.h HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl)
if(KVTOOL_THRUST_DIR)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  add_example(thrust_openmp.cpp "1:2.5 2:-0.25 30:3 180:-3.5")
  target_include_directories(thrust_openmp SYSTEM PRIVATE ${KVTOOL_THRUST_DIR})
  target_compile_definitions(thrust_openmp PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)
  target_link_libraries(thrust_openmp PRIVATE OpenMP::OpenMP_CXX)
endif()

if(CMAKE_CUDA_COMPILER_LOADED)
  add_example(first_histogram.cu "0 0 0 2 2")
  add_example(own_stream.cu "1 row: 0.5 50000")
  add_example(map_in_kernel.cu "5 7 0")
endif()
