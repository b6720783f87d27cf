heddle_tests(net SOURCES net_test.cpp USES heddle_net)
