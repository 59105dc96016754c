# Built as a user would: C++17 and no special flags. Each is a test that checks what it prints.
if(KVTOOL_HAS_CUDA)
  add_executable(example-map-in-kernel map_in_kernel.cu)
  target_link_libraries(example-map-in-kernel PRIVATE kvtool::kvtool)
  add_test(NAME Examples.MapInKernel COMMAND example-map-in-kernel)
  set_tests_properties(Examples.MapInKernel PROPERTIES PASS_REGULAR_EXPRESSION "^5 7 0"
                                                       SKIP_REGULAR_EXPRESSION "skipped")
endif()
