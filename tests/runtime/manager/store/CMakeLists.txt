heddle_tests(store
  SOURCES earlier_stores_test.cpp etcd_test.cpp key_value_store_test.cpp store_test.cpp
  USES heddle_etcd heddle_simulation heddle_test_cluster)
