// Alibaba's lists of pods and of nodes.
#include <set>

#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/sim/workload/formats/read.hpp"

namespace heddle::workload {
namespace {

constexpr std::int64_t thousand = 1000;
constexpr auto most_units = static_cast<std::int64_t>(limits::booked_units);
constexpr auto most_gpus = static_cast<std::int64_t>(limits::devices_per_node);

/// The columns that a pod and a node have in common.
struct Size {
  explicit Size(Rows& rows)
      : cpu{rows.required_column({"cpu_milli"})}, memory{rows.required_column({"memory_mib"})} {}

  double cpus(const Rows& rows, std::int64_t least) const {
    return static_cast<double>(rows.whole(cpu, least, most_units)) / thousand;
  }

  Column cpu;
  Column memory;
};

struct Times {
  explicit Times(Rows& rows)
      : created{rows.required_column({"creation_time"})},
        deleted{rows.required_column({"deletion_time"})},
        scheduled{rows.column({"scheduled_time"})} {}

  // What it waited in the recorded cluster is no part of its work.
  void apply(const Rows& rows, Job& job) const {
    job.arrives = rows.seconds(created);
    const auto began = rows.text(scheduled).empty() ? job.arrives : rows.seconds(*scheduled);
    job.runs_for = rows.seconds(deleted) - began;
    if (*job.runs_for < Span{0}) throw rows.fault("the task is deleted before it begins");
  }

  Column created;
  Column deleted;
  std::optional<Column> scheduled;
};

double gpus_of(const Rows& rows, const Column& count_column, const Column& each_column) {
  const auto count = rows.whole(count_column, 0, most_gpus);
  if (count == 0) return 0;
  const auto each = rows.whole(each_column, 1, thousand);
  if (count > 1 && each < thousand)
    throw rows.fault("a task takes whole GPUs or a part of one, so gpu_milli must be 1000 here");
  return static_cast<double>(count * each) / thousand;
}

const std::string& name_in(const Rows& rows, const Column& column) {
  if (rows.text(column).empty()) throw rows.fault(fmt::format("{} is empty", column.name));
  return rows.text(column);
}

}  // namespace

std::optional<Workload> read_openb(const Source& source, const Assumptions& assumptions) {
  auto rows = Rows::find_header(source, "cpu_milli");
  if (!rows) return std::nullopt;
  const auto name = rows->required_column({"name"});
  const Size size{*rows};
  const auto count = rows->required_column({"num_gpu"});
  const auto each = rows->required_column({"gpu_milli"});
  const auto models = rows->column({"gpu_spec"});
  const auto qos = rows->column({"qos"});
  const auto user = rows->column({"user"});
  const auto times = assumptions.timed ? std::optional{Times{*rows}} : std::nullopt;

  Workload workload{.format = Format::openb, .fills = !times};
  while (rows->next()) {
    Job job{.name = name_in(*rows, name),
            .category = rows->text(qos),
            .arrives = std::chrono::seconds{workload.jobs.size()},
            .cpus = size.cpus(*rows, 0),
            .memory_mb = rows->whole(size.memory, 0, most_units),
            .gpus = gpus_of(*rows, count, each)};
    if (job.gpus > 0) job.gpu_models = split_list(rows->text(models), '|');
    if (!rows->text(user).empty()) job.user = rows->text(user);
    if (times) times->apply(*rows, job);
    add_job(workload, std::move(job), *rows);
  }
  return workload;
}

std::vector<Node> read_nodes(const Source& source, std::vector<std::string>& warnings) {
  auto rows = Rows::find_header(source, "cpu_milli");
  if (!rows) {
    throw Error{fmt::format(
        "{} is not a list of nodes; expected a header such as sn,cpu_milli,memory_mib,gpu,model",
        printable(source.name))};
  }
  const auto name = rows->required_column({"sn", "name"});
  const Size size{*rows};
  const auto gpus = rows->column({"gpu", "gpus"});
  const auto model = rows->column({"model"});
  const auto rack = rows->column({"rack"});
  const auto count = rows->column({"count"});
  if (const auto others = rows->other_columns(); !others.empty()) {
    warnings.push_back(fmt::format("{}: nothing is read from the column(s) {}",
                                   printable(source.name), enumerate(others, "and")));
  }

  std::vector<Node> nodes;
  std::set<std::string> names;
  std::int64_t all_gpus = 0;
  while (rows->next()) {
    const Node node{
        .name = name_in(*rows, name),
        .rack = rows->text(rack),
        .cpus = size.cpus(*rows, 1),
        .memory_mb = rows->whole(size.memory, 1, most_units),
        .gpus = rows->text(gpus).empty() ? 0 : static_cast<int>(rows->whole(*gpus, 0, most_gpus)),
        .gpu_model = rows->text(model)};
    if (std::max({node.name.size(), node.rack.size(), node.gpu_model.size()}) > limits::name_bytes)
      throw rows->fault(fmt::format("a name has at most {} bytes", limits::name_bytes));
    const bool numbered = !rows->text(count).empty();
    const auto copies = numbered ? rows->whole(*count, 0, limits::workload_nodes) : 1;
    all_gpus += copies * node.gpus;
    if (std::ssize(nodes) + copies > limits::workload_nodes || all_gpus > limits::workload_gpus) {
      throw rows->fault(fmt::format("a simulation has at most {} nodes and {} GPUs",
                                    limits::workload_nodes, limits::workload_gpus));
    }
    for (std::int64_t number = 1; number <= copies; ++number) {
      auto& added = nodes.emplace_back(node).name;
      if (numbered) added += fmt::format("-{}", number);
      if (!names.insert(added).second)
        throw rows->fault(fmt::format("there is already a node {}", quote(added)));
    }
  }
  if (nodes.empty()) throw Error{fmt::format("{} lists no node", printable(source.name))};
  return nodes;
}

}  // namespace heddle::workload
