heddle_tests(store
  SOURCES disk_test.cpp earlier_stores_test.cpp etcd_test.cpp store_test.cpp
  USES heddle_etcd heddle_simulation heddle_test_cluster)
