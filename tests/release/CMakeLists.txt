# Release 0.1.0, frozen: programs written against it, in C++17, and files that its command wrote.
function(add_frozen_program source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(release_${name} ${source})
  set_target_properties(release_${name} PROPERTIES CXX_STANDARD 17 CUDA_STANDARD 17)
  target_compile_options(release_${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>
                                                 $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O0>)
  target_link_libraries(release_${name} PRIVATE kvtool::kvtool)
  add_test(NAME Release.${name} COMMAND release_${name})
  set_tests_properties(Release.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
endfunction()

add_frozen_program(host_calls.cpp)
if(NOT KVTOOL_SANITIZE)
  foreach(name thrust_calls grouping_calls)
    add_frozen_program(${name}.cpp)
    target_include_directories(release_${name} SYSTEM PRIVATE ${KVTOOL_THRUST_DIR})
    target_compile_definitions(release_${name} PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)
    target_link_libraries(release_${name} PRIVATE OpenMP::OpenMP_CXX)
  endforeach()
endif()
if(KVTOOL_HAS_CUDA)
  add_frozen_program(cuda_calls.cu)
endif()

add_test(NAME Release.files COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/read_files.sh
                                    $<TARGET_FILE:kvtool-cli>)
