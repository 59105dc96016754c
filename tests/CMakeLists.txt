find_package(GTest CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_path(KVTOOL_THRUST_DIR thrust/version.h REQUIRED
          HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp core/*.cpp gpu/*.cpp operations/*.cpp support/*.cpp
                                    thrust/*.cpp)
add_executable(kvtool-tests ${sources})
if(KVTOOL_HAS_CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS gpu/*.cu support/*.cu thrust/*.cu)
  kvtool_cuda_sources(kvtool-tests ${cuda_sources})
endif()
kvtool_target_defaults(kvtool-tests)
target_include_directories(kvtool-tests PRIVATE .)
target_link_libraries(kvtool-tests PRIVATE kvtool-io GTest::gmock GTest::gtest_main
                                           OpenMP::OpenMP_CXX)
# Optimising the tests further costs more time in the build than it saves in the run.
target_compile_options(kvtool-tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>
                                            $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O1>)
target_compile_definitions(kvtool-tests PRIVATE KVTOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           $<$<BOOL:${KVTOOL_HAS_CUDA}>:KVTOOL_TEST_CUDA>)
add_dependencies(kvtool-tests kvtool-cli)
if(TARGET kvtool-mpi)
  add_dependencies(kvtool-tests kvtool-mpi)
endif()
set(on_openmp support/thrust_openmp.cpp thrust/openmp_test.cpp thrust/openmp_groups_test.cpp)
set_source_files_properties(${on_openmp} PROPERTIES
  COMPILE_DEFINITIONS THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)
# These are slow to compile and quick to run.
set_source_files_properties(thrust/openmp_groups_test.cpp PROPERTIES COMPILE_FLAGS -O0)
if(KVTOOL_SANITIZE)
  # Thrust passes its system tags as references to null. ASan still catches a real access.
  set_source_files_properties(${on_openmp} PROPERTIES
                              COMPILE_OPTIONS -fno-sanitize=null,object-size)
endif()
if(NOT KVTOOL_THRUST_DIR STREQUAL "/usr/include")
  target_include_directories(kvtool-tests SYSTEM PRIVATE
                             $<$<COMPILE_LANGUAGE:CXX>:${KVTOOL_THRUST_DIR}>)
endif()
# For the 16-bit floats, which the OpenMP system takes too.
target_include_directories(kvtool-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# Tests run side by side, so a thread that waits must not spin.
gtest_discover_tests(kvtool-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

# A program of its own, since it replaces operator new.
add_executable(kvtool-heap-tests heap/failing_heap.cpp heap/host_calls_test.cpp support/columns.cpp)
kvtool_target_defaults(kvtool-heap-tests)
target_include_directories(kvtool-heap-tests PRIVATE .)
target_compile_options(kvtool-heap-tests PRIVATE -O0)
target_link_libraries(kvtool-heap-tests PRIVATE kvtool::kvtool GTest::gmock GTest::gtest_main)
gtest_discover_tests(kvtool-heap-tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

if(KVTOOL_HAS_CUDA)
  add_executable(kvtool-large-tests large/large_test.cu)
  kvtool_target_defaults(kvtool-large-tests)
  target_link_libraries(kvtool-large-tests PRIVATE kvtool::kvtool GTest::gtest_main)
  gtest_discover_tests(kvtool-large-tests DISCOVERY_MODE PRE_TEST PROPERTIES RUN_SERIAL ON)
  add_test(NAME Mistakes.EachGivesOneError
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/mistakes/check.sh ${CMAKE_CUDA_COMPILER})
  add_test(NAME Build.BesideAnUnknownGpu
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/unknown_gpu.sh ${CMAKE_CUDA_COMPILER})
endif()

add_subdirectory(release)

if(KVTOOL_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_compile_options(kvtool-io PRIVATE -fsanitize=fuzzer-no-link)
  foreach(parser npy csv quantity)
    add_executable(fuzz-${parser} fuzz/${parser}.cpp)
    kvtool_target_defaults(fuzz-${parser})
    target_compile_options(fuzz-${parser} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz-${parser} PRIVATE kvtool-io -fsanitize=fuzzer)
  endforeach()
endif()
