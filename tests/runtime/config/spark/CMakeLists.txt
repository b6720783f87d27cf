heddle_tests(spark SOURCES spark_test.cpp USES heddle_spark)
