#include "runtime/cli/server/simulation.hpp"

#include <cerrno>
#include <fstream>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/cli/console.hpp"
#include "runtime/cli/table.hpp"
#include "runtime/config/load.hpp"
#include "runtime/sim/workload/simulate.hpp"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

workload::Workload load_workload(const SimulationRequest& request) {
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

workload::Results play(const workload::Workload& played, Config config,
                       const SimulationRequest& request, OutputFile& placements) {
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

void run_simulation(const SimulationRequest& request) {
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
  print(request.json ? workload::as_json(results) : as_tables(results));
  for (const auto& warning : std::span{results.warnings}.subspan(played.warnings.size()))
    warn(warning);
}

}  // namespace heddle::cli
