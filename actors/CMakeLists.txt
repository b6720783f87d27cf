# The decisions, which know no actors and so compile quickly.
heddle_library(policy
  SOURCES
    application/application.cpp application/backlog.cpp application/exclusions.cpp
    application/gang.cpp application/job.cpp application/job_failures.cpp application/job_series.cpp
    application/job_amendments.cpp application/launch.cpp application/output_files.cpp
    device/lifecycle.cpp
    node/node_health.cpp node/presence.cpp
    queue/admission.cpp queue/avoidance.cpp queue/bitstreams.cpp queue/calculator.cpp queue/capacities.cpp
    queue/claims.cpp queue/cohorts.cpp queue/constraints.cpp queue/delay.cpp queue/demand.cpp
    queue/rack_table.cpp
    queue/contention/balance.cpp queue/contention/evictions.cpp queue/contention/gangs.cpp
    queue/contention/ideal_shares.cpp
    queue/contention/notices.cpp queue/contention/outlook.cpp queue/contention/preemption.cpp
    queue/contention/promises.cpp queue/contention/racks.cpp queue/contention/reviewer.cpp
    queue/contention/reviews.cpp queue/contention/round.cpp queue/contention/seeker.cpp
    queue/contention/takeover.cpp queue/contention/victims.cpp queue/contention/waiting.cpp
    queue/device_book.cpp queue/explain.cpp queue/feasibility.cpp queue/findings.cpp
    queue/headroom.cpp queue/intake.cpp queue/judge.cpp queue/leaf.cpp queue/ledger.cpp
    queue/ledger_pledges.cpp queue/lineup.cpp queue/offers.cpp queue/queue_order.cpp
    queue/packing/fragmentation.cpp queue/packing/mix.cpp queue/packing/packer.cpp
    queue/priorities.cpp
    queue/queue_tree.cpp queue/queues.cpp queue/reload.cpp queue/requests.cpp queue/reservations.cpp queue/room.cpp
    queue/root.cpp queue/root_contention.cpp queue/routing.cpp queue/survey.cpp
    queue/explain_users.cpp queue/root_revision.cpp queue/standings.cpp queue/time_limits.cpp
    queue/turn.cpp queue/users.cpp queue/walk.cpp
  USES heddle_devices)

# A turn is many small calls among these, so they share a batch. The others go by folder.
set(turn calculator claims cohorts delay demand headroom judge leaf ledger lineup offers
    queue_order queues reservations room root turn users walk)
list(TRANSFORM turn REPLACE "(.+)" "queue/\\1.cpp")
set_target_properties(heddle_policy PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources heddle_policy SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
set_source_files_properties(${turn} PROPERTIES UNITY_GROUP turn)

heddle_library(actors
  SOURCES
    application/application_actor.cpp application/job_actor.cpp application/lease_actor.cpp
    device/device_actor.cpp node/node_actor.cpp queue/queue_actor.cpp
  USES heddle_policy CAF::core Threads::Threads)
