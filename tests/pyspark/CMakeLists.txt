# Not among ctest's, since it needs Java and Spark. `./dev test-spark` runs it.
add_executable(pyspark_tests commands_test.cpp jobs_test.cpp lifecycle_test.cpp spark.cpp)
heddle_compile_options(pyspark_tests)
target_link_libraries(pyspark_tests PRIVATE heddle_test_cluster)
