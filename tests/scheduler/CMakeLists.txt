heddle_tests(scheduler
  SOURCES backfill_test.cpp client_test.cpp conformance_test.cpp contention_test.cpp
          device_churn_test.cpp device_faults_test.cpp gangs_test.cpp preemption_test.cpp
          device_placement_test.cpp fault_run.cpp fault_simulation_test.cpp flaky_plugin.cpp
          fence_test.cpp jobs_test.cpp large_tasks_test.cpp locality_test.cpp mayhem.cpp
          nodes_test.cpp packing_test.cpp queues_test.cpp random_cluster_test.cpp reasons_test.cpp
          restart_test.cpp rights_test.cpp story.cpp
  USES heddle_simulation nlohmann_json::nlohmann_json)
