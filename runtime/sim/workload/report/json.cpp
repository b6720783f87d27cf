#include <cmath>

#include <nlohmann/json.hpp>

#include "protocol/model/amounts.hpp"
#include "runtime/sim/workload/formats/read.hpp"
#include "runtime/sim/workload/report/report.hpp"

namespace heddle::workload {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<const char*, gauge::count> gauge_keys{kind::cpus, kind::memory, kind::gpu,
                                                           "waiting_tasks"};

double rounded(double value) { return std::round(value * 1e6) / 1e6; }

Json encode(const Counts& jobs) {
  return {{"submitted", jobs.submitted},     {"succeeded", jobs.succeeded},
          {"timed_out", jobs.timed_out},     {"refused", jobs.refused},
          {"turned_away", jobs.turned_away}, {"running", jobs.running},
          {"waiting", jobs.waiting}};
}

Json encode(const QueueResults& queue) {
  Json wait;
  if (queue.started > 0) {
    wait = {{"mean", rounded(queue.mean_wait)},
            {"median", queue.wait_percentiles.at(50)},
            {"p95", queue.wait_percentiles.at(95)},
            {"max", queue.wait_percentiles.at(100)}};
  }
  return {{"path", queue.path},
          {"jobs", queue.jobs},
          {"started", queue.started},
          {"wait_seconds", wait},
          {"preemptions", queue.preemptions},
          {"cpu_hours", rounded(queue.cpu_hours)},
          {"gpu_hours", rounded(queue.gpu_hours)}};
}

Json encode(const LocalityResults& row) {
  return {{"least_tasks", row.least},
          {"most_tasks", row.most},
          {"jobs", row.jobs},
          {"tasks", row.all_tasks()},
          {"node", rounded(row.share(0))},
          {"rack", rounded(row.share(1))},
          {"any", rounded(row.share(2))},
          {"mean_wait_seconds", rounded(row.mean_wait)},
          {"mean_seconds", rounded(row.mean_duration)}};
}

Json encode_each(const auto& items) {
  auto array = Json::array();
  for (const auto& item : items) array.push_back(encode(item));
  return array;
}

Json encode_utilisation(const Results& results) {
  auto kinds = Json::object();
  for (const auto& use : results.utilisation) {
    kinds[gauge_keys.at(use.gauge)] = {{"capacity", rounded(use.capacity)},
                                       {"mean", rounded(use.mean)},
                                       {"peak", rounded(use.peak)},
                                       {"end", rounded(use.last)}};
  }
  return kinds;
}

Json encode_timeline(const Results& results) {
  Json timeline{{"step_seconds", results.step}};
  for (std::size_t at = 0; at < gauge::count; ++at) {
    auto& series = timeline[gauge_keys.at(at)] = Json::array();
    for (const auto& levels : results.timeline) series.push_back(rounded(levels[at]));
  }
  return timeline;
}

}  // namespace

std::string as_json(const Results& results) {
  const Json all{{"format", to_string(results.format)},
                 {"fills", results.fills},
                 {"nodes", results.nodes},
                 {"seconds", results.seconds},
                 {"jobs", encode(results.jobs)},
                 {"tasks_started", results.tasks_started},
                 {"utilisation", encode_utilisation(results)},
                 {"queues", encode_each(results.queues)},
                 {"locality", encode_each(results.locality)},
                 {"timeline", encode_timeline(results)},
                 {"warnings", results.warnings}};
  return all.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace heddle::workload
