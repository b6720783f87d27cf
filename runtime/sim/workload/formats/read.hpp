#pragma once

#include <optional>
#include <string_view>

#include "runtime/sim/workload/formats/rows.hpp"
#include "runtime/sim/workload/workload.hpp"

// Each of these throws `Error` with the file, the line and the cause.
namespace heddle::workload {

/// What the formats leave open.
struct Assumptions {
  bool timed = false;  ///< Whether openb's tasks come and go when they did, or fill the cluster.
  double speedup = 1;  ///< Of arrivals.
  std::int64_t block_mb = 128;
  int replicas = 3;
};

/// Tells the format from the content. The jobs are in order of arrival, the first at time zero.
Workload read_workload(const Source& source, const Assumptions& assumptions);
std::vector<Node> read_nodes(const Source& source, std::vector<std::string>& warnings);

// Nothing, if the text is not in that format.
std::optional<Workload> read_openb(const Source& source, const Assumptions& assumptions);
std::optional<Workload> read_swim(const Source& source, const Assumptions& assumptions);
std::optional<Workload> read_swf(const Source& source);

/// Adds the job that `rows` stands on, if the limits allow.
void add_job(Workload& workload, Job job, const Rows& rows);
/// For a format with no header, where a line above the first row may be a job that is damaged.
void warn_of_titles(Workload& workload, const Source& source, const Rows& rows);

std::string_view to_string(Format format);

}  // namespace heddle::workload
