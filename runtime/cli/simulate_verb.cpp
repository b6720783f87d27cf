#include <cerrno>
#include <fstream>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "protocol/model/amounts.hpp"
#include "runtime/cli/common_options.hpp"
#include "runtime/cli/table.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/values.hpp"
#include "runtime/config/load.hpp"
#include "runtime/sim/workload/formats/read.hpp"
#include "runtime/sim/workload/report/report.hpp"
#include "runtime/sim/workload/report/summary.hpp"
#include "runtime/sim/workload/routing.hpp"
#include "runtime/sim/workload/simulate.hpp"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct Request {
  fs::path tasks;
  fs::path nodes;
  std::vector<fs::path> config;
  fs::path placements;
  fs::path report;
  Format format;
  std::vector<workload::Route> routes;
  workload::Assumptions assumptions;
  std::uint64_t seed = 1;
  bool all_heartbeats = false;
  std::vector<workload::Input> inputs;  ///< The options that shaped the results, as given.
};

workload::Route parse_route(std::string_view text) {
  const auto equals = text.rfind('=');
  const bool for_all = equals == std::string_view::npos;
  workload::Route route{std::string{trim(text.substr(0, for_all ? 0 : equals))},
                        std::string{trim(text.substr(for_all ? 0 : equals + 1))}};
  if (route.queue.empty()) throw Error{fmt::format("{} names no queue", quote(text))};
  return route;
}

double parse_speedup(std::string_view text) {
  const auto factor = parse_number(text);
  if (factor >= 0.001 && factor <= 1e6) return factor;
  throw Error{fmt::format("{} is not from 0.001 to 1000000", quote(text))};
}

std::int64_t parse_block_size(std::string_view text) {
  const auto megabytes = parse_megabytes(text);
  if (megabytes == 0) throw Error{"a block has at least 1 MiB"};
  return megabytes;
}

std::vector<Option> input_options(Request& request) {
  auto& assumed = request.assumptions;
  using Text = const std::string&;
  std::vector<Option> options{
      text_option("tasks", "FILE", "The workload: openb's CSV, SWIM or SWF", request.tasks),
      text_option("nodes", "FILE", "The nodes, as CSV (default: an SWF file's own)", request.nodes),
      {"config", "FILE", "heddle.toml or YARN's files; may be repeated",
       [&](Text file) { request.config.emplace_back(file); }},
      {"queue", "[WHO=]QUEUE", "Send a category's, user's or group's jobs there, or all others",
       [&](Text route) { request.routes.push_back(parse_route(route)); }},
      {"speedup", "FACTOR", "Have jobs arrive this many times as fast",
       [&](Text factor) { assumed.speedup = parse_speedup(factor); }},
      switch_option("timed", "Have openb's tasks come and go as recorded, not fill the cluster",
                    assumed.timed),
      {"block-size", "SIZE", "What one of SWIM's map tasks reads (default: 128M)",
       [&](Text size) { assumed.block_mb = parse_block_size(size); }},
      {"replicas", "N", "The nodes that hold each such block (default: 3)",
       [&](Text count) { assumed.replicas = static_cast<int>(parse_whole(count, 1, 16)); }},
      {"seed", "N", "For where blocks lie, and how tasks' times vary (default: 1)",
       [&](Text seed) { request.seed = parse_whole(seed, 0, INT64_MAX); }},
      switch_option("all-heartbeats", "Send even those that hardly matter, which is far slower",
                    request.all_heartbeats)};
  for (auto& option : options) {
    option.take = [&request, name = option.name, take = std::move(option.take)](Text value) {
      take(value);
      request.inputs.push_back({fmt::format("--{}", name), value});
    };
  }
  return options;
}

Request parse_request(const Invocation& invocation) {
  Request request;
  const OptionGroup input{"Input", input_options(request)};
  const OptionGroup output{
      "Output",
      {request.format.option(),
       text_option("report", "OUT.html", "Write a page with plots", request.report),
       text_option("placements", "OUT.csv", "Write each task's node and GPUs",
                   request.placements)}};
  invocation.parse_groups(std::array{input, output});
  if (request.tasks.empty()) throw invocation.misuse("name the workload with --tasks FILE");
  return request;
}

workload::Workload load_workload(const Request& request) {
  const auto tasks = read_file(request.tasks, limits::workload_file_bytes);
  auto loaded = workload::read_workload({tasks, request.tasks}, request.assumptions);
  if (!request.nodes.empty()) {
    const auto nodes = read_file(request.nodes, limits::workload_file_bytes);
    loaded.nodes = workload::read_nodes({nodes, request.nodes}, loaded.warnings);
  } else if (loaded.nodes.empty()) {
    throw Error{
        fmt::format(
            "{} does not describe a cluster of 1 to {} nodes; list the nodes with --nodes FILE",
            printable(request.tasks.string()), limits::workload_nodes),
        Error::Kind::usage};
  }
  if (loaded.fills && request.assumptions.speedup != 1)
    loaded.warnings.emplace_back("--speedup has no effect on openb's tasks without --timed");
  return loaded;
}

/// Opened before the run, so that a bad path does not waste it, but what the file holds stays until
/// the first write. With no path it does nothing.
class OutputFile {
 public:
  OutputFile(fs::path path, std::vector<fs::path>& in_use) : path_{std::move(path)} {
    if (path_.empty()) return;
    for (const auto& other : in_use) {
      if (std::error_code absent; fs::equivalent(path_, other, absent)) {
        throw Error{fmt::format("{} is named twice, and would be overwritten; write elsewhere",
                                printable(path_.string())),
                    Error::Kind::usage};
      }
    }
    in_use.push_back(path_);
    file_.open(path_, std::ios::binary | std::ios::app);
    check();
  }

  bool is_wanted() const { return file_.is_open(); }
  bool is_begun() const { return is_begun_; }
  void write(std::string_view text) {
    if (!std::exchange(is_begun_, true) && fs::is_regular_file(path_)) fs::resize_file(path_, 0);
    file_ << text;
  }
  void close() {
    if (!is_wanted()) return;
    file_.close();
    check();
  }

 private:
  void check() const {
    if (file_) return;
    throw Error{fmt::format("cannot write {}: {}", printable(path_.string()),
                            std::generic_category().message(errno))};
  }

  fs::path path_;
  std::ofstream file_;
  bool is_begun_ = false;
};

/// A line that is redrawn on a terminal. A log gets one now and then.
class ProgressLine {
 public:
  explicit ProgressLine(const workload::Workload& played)
      : jobs_{played.jobs.size()}, fills_{played.fills} {}

  void operator()(const workload::Progress& progress) {
    const auto now = Clock::now();
    if (now - shown_ < (console_.on_terminal() ? 100ms : 10s)) return;
    shown_ = now;
    auto text = fmt::format("{}%: {} of {} jobs", 100 * progress.jobs_done / jobs_,
                            progress.jobs_done, jobs_);
    const std::chrono::duration<double> simulated = progress.now;
    if (!fills_) text += fmt::format(", {} simulated", workload::roughly(simulated.count()));
    console_.on_terminal() ? console_.show_progress(text) : console_.say(text);
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::size_t jobs_;
  bool fills_;
  Console console_;
  Clock::time_point shown_ = Clock::now();
};

workload::Results play(const workload::Workload& played, Config config, const Request& request,
                       OutputFile& placements) {
  ProgressLine progress{played};
  workload::Setup setup{.config = std::move(config),
                        .nodes = played.nodes,
                        .seed = request.seed,
                        .all_heartbeats = request.all_heartbeats,
                        .on_progress = std::ref(progress)};
  const auto head_placements = [&] {
    if (placements.is_wanted() && !placements.is_begun())
      placements.write(workload::placements_header);
  };
  if (placements.is_wanted()) {
    setup.on_start = [&](const workload::Job& job, const TaskStatus& task) {
      head_placements();
      placements.write(workload::placement_row(job, task));
    };
  }
  auto results = workload::simulate(played, std::move(setup));
  head_placements();
  return results;
}

std::string as_tables(const workload::Results& results) {
  auto text = workload::headline(results) + '\n';
  for (auto grid : {utilisation_grid(results), queue_grid(results), locality_grid(results)}) {
    if (grid.rows.empty()) continue;
    for (auto& heading : grid.headings) boost::to_upper(heading);
    Table table{grid.headings};
    for (const auto& row : grid.rows) table.add({row.begin(), row.end()});
    text += '\n' + table.render(Palette::of_stdout());
  }
  return text;
}

}  // namespace

int verbs::simulate(const Invocation& invocation) {
  const auto request = parse_request(invocation);
  auto [config, config_warnings] = load_config(request.config);
  auto played = load_workload(request);
  workload::route_jobs(played, config, request.routes);
  played.warnings.insert(played.warnings.begin(), config_warnings.begin(), config_warnings.end());
  for (const auto& warning : played.warnings) warn(warning);

  auto in_use = request.config;
  in_use.insert(in_use.end(), {request.tasks, request.nodes});
  OutputFile placements{request.placements, in_use};
  OutputFile report{request.report, in_use};

  const auto results = play(played, std::move(config), request, placements);
  placements.close();
  if (report.is_wanted()) report.write(workload::as_html(results, request.inputs));
  report.close();
  print(request.format.json ? workload::as_json(results) : as_tables(results));
  for (const auto& warning : std::span{results.warnings}.subspan(played.warnings.size()))
    warn(warning);
  return 0;
}

}  // namespace heddle::cli
