# Not among ctest's, since it needs PyTorch. `./dev test-torchrun` runs it.
add_executable(torchrun_tests checkpoint_test.cpp)
heddle_compile_options(torchrun_tests)
target_link_libraries(torchrun_tests PRIVATE heddle_test_cluster)
