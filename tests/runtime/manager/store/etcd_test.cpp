// What is particular to a store in etcd.
#include <catch2/catch.hpp>

#include "runtime/manager/election/layout.hpp"
#include "tests/runtime/manager/store/places.hpp"

namespace heddle::testing {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

constexpr etcd::Client::Patience ample{30s, 60s};

Batch many(std::uint64_t value) {
  Batch batch;
  for (int key = 0; key < 500; ++key) batch.put(std::to_string(key), {value});
  return batch;
}

TEST_CASE("a leader that has been replaced changes nothing, though it thinks that it leads") {
  if (!has_etcd()) return;
  OnEtcd place;
  place.reopen().write(batch_of({{"a", {1}}}));
  const auto old_disk = place.disk;
  const auto old_term = place.term;
  place.reopen();
  CHECK(place.term->epoch() > old_term->epoch());

  REQUIRE(old_term->is_held());
  CHECK_THROWS_WITH(old_disk->write(GENERATE(batch_of({{"a", {2}}}), many(2))),
                    Contains("no longer"));
  CHECK_FALSE(old_term->is_held());
  CHECK(all_on(*place.disk) == Values{{1}});
}

TEST_CASE("a large batch whose leader died is there whole, or not at all") {
  if (!has_etcd()) return;
  OnEtcd place;
  place.reopen().write(many(1));

  const int steps_done = GENERATE(-1, 0, 2);  // Below 0, it was not committed.
  const auto staged = place.target.staged();
  auto steps = etcd::steps_of(many(2), place.target.records());
  auto staging = etcd::staging_of(steps, staged);
  if (steps_done >= 0) etcd::add_put(staging.back(), staged + "whole", {});
  etcd::Client dying{place.target, ample};
  for (const auto& each : staging) dying.commit(each);
  for (int step = 0; step < steps_done; ++step) {
    etcd::add_erase(steps[step], etcd::staged_key(staged, step));
    dying.commit(steps[step]);
  }

  Values expected(500, Frame{steps_done < 0 ? 1U : 2U});
  CHECK(bool{all_on(place.reopen()) == expected});
  place.disk->write(batch_of({{"99", {3}}}));
  expected.back() = {3};
  CHECK(bool{all_on(place.reopen()) == expected});
}

TEST_CASE("history is compacted as writes go on, unless the URL forbids it") {
  if (!has_etcd()) return;
  OnEtcd place;
  place.target.compacts = GENERATE(true, false);
  place.reopen();
  for (std::uint64_t round = 0; round < 100; ++round)
    place.disk->write(batch_of({{"a", Frame(90'000, round)}}));

  etcd::pb::Range early;
  early.set_key(place.target.records() + "a");
  early.set_revision(place.term->epoch() + 1);
  etcd::Client reader{place.target, ample};
  if (place.target.compacts) {
    CHECK_THROWS_WITH(reader.range(early), Contains("compacted"));
  } else {
    CHECK(reader.range(early).entries_size() == 1);
  }
}

TEST_CASE("the write that spends the quota is reported as it has turned out") {
  if (!has_etcd()) return;
  OnEtcd place{.options = "--quota-backend-bytes 3000000"};
  place.reopen();
  std::size_t written = 0;
  const auto fill = [&] {
    for (;; ++written) place.disk->write(batch_of({{std::to_string(written), Frame(2000, 1)}}));
  };
  CHECK_THROWS_AS(fill(), etcd::QuotaSpent);
  CHECK(all_on(*place.disk).size() == written);
}

TEST_CASE("a store of a later version is refused") {
  if (!has_etcd()) return;
  const OnEtcd place;
  etcd::pb::Transaction upgrade;
  etcd::add_put(upgrade, place.target.format_key(), std::to_string(store_version + 1) + "\nrealm");
  etcd::Client{place.target, ample}.commit(upgrade);
  CHECK_THROWS_WITH(etcd::Election(place.target, {}).take_part(),
                    Contains("run the newer release"));
}

TEST_CASE("etcd's URL is read as people write it") {
  const auto target =
      etcd::parse_target("ETCD://a:1, [::1]:2,/teams//ml/?CA=/etc/ca.pem&compact=false");
  CHECK((target.members.size() == 2 && target.members.back().host == "::1"));
  CHECK((target.prefix == "/teams/ml/" && target.ca_file == "/etc/ca.pem" && target.uses_tls &&
         !target.compacts));

  CHECK_THROWS_WITH(etcd::parse_target("http://a:1"), Contains("etcd://"));
  CHECK_THROWS_WITH(etcd::parse_target("etcd://a"), Contains("HOST:PORT"));
  CHECK_THROWS_WITH(etcd::parse_target("etcd://a:1,etcd://b:1"), Contains("only the first"));
  CHECK_THROWS_WITH(etcd::parse_target("etcd://me:secret@a:1"),
                    Contains("password-file") && !Contains("secret"));
  CHECK_THROWS_WITH(etcd::parse_target("etcd://a:1?password=secret"),
                    Contains("password-file") && !Contains("secret"));
  CHECK_THROWS_WITH(etcd::parse_target("etcd://a:1?cert=c"), Contains("go together"));
}

}  // namespace
}  // namespace heddle::testing
