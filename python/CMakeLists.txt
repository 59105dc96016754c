# kvtool._core. The package around it is installed by pyproject.toml. For the tests, the build
# directory gets a python/kvtool that holds both.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(kvtool-python NB_SUPPRESS_WARNINGS src/accumulator.cpp src/array.cpp
                    src/arrow.cpp src/calls.cpp src/cpu_site.cpp src/module.cpp)
kvtool_target_defaults(kvtool-python)
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(kvtool-python PRIVATE kvtool::kvtool OpenMP::OpenMP_CXX)
# Frameworks load their own CUDA runtime, whose symbols must not meet ours.
target_link_options(kvtool-python PRIVATE LINKER:--exclude-libs,ALL)
if(KVTOOL_HAS_CUDA)
  target_sources(kvtool-python PRIVATE src/gpu_memory.cpp src/gpu_site.cpp)
  target_link_libraries(kvtool-python PRIVATE CUDA::cudart_static)
else()
  target_sources(kvtool-python PRIVATE src/no_gpu.cpp)
endif()
if(TARGET kvtool-commands)
  target_sources(kvtool-python PRIVATE src/arrow_source.cpp src/command.cpp)
  target_link_libraries(kvtool-python PRIVATE kvtool-commands)
  target_compile_definitions(kvtool-python PRIVATE KVTOOL_HAS_COMMAND)
else()
  target_sources(kvtool-python PRIVATE ../src/io/quantity.cpp)
endif()
set_target_properties(kvtool-python PROPERTIES OUTPUT_NAME _core
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kvtool)
install(TARGETS kvtool-python LIBRARY DESTINATION kvtool COMPONENT python EXCLUDE_FROM_ALL)
install(FILES _kvtool_command.py DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)

file(GLOB package CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py kvtool/*.py)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kvtool)
foreach(file IN LISTS package)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

if(KVTOOL_BUILD_TESTS)
  add_test(NAME pytest COMMAND ${Python_EXECUTABLE} -m pytest -q ${PROJECT_SOURCE_DIR}/tests/python
                               ${PROJECT_SOURCE_DIR}/tests/release/python)
  set_tests_properties(pytest PROPERTIES
    ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};OMP_WAIT_POLICY=passive")
endif()
