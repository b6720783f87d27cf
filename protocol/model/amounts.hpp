#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "heddle/job.hpp"

// Amounts, sizes and times as people write and read them. Parsers throw `Error`.
namespace heddle {

namespace kind {
inline constexpr const char* memory = "memory_mb";
inline constexpr const char* cpus = "cpus";
inline constexpr const char* gpu = "gpu";
inline constexpr const char* fpga = "fpga";
}  // namespace kind

/// Heddle's name for a kind: "gpu" for "yarn.io/gpu" or "GPUs", "cpus" for "vcores".
std::string canonical_kind(std::string_view name);
std::string yarn_kind(std::string_view canonical);

/// A finite decimal that is not negative.
double parse_number(std::string_view text);
/// "512m", "2G", "2Gi", "1.5GB": all binary. A bare number is megabytes. Rounds up.
std::int64_t parse_megabytes(std::string_view text);
/// "250ms", "90s", "10m", "1h30m", "2d". A bare number is refused: Slurm would read minutes.
std::chrono::milliseconds parse_duration(std::string_view text);
/// "memory=1T,cpus=256,gpu=8".
Amounts parse_amounts(std::string_view text);

std::string format_megabytes(double megabytes);
std::string format_duration(std::chrono::milliseconds duration);
/// "4 GPUs", "1.5 GiB of memory", "2 licence".
std::string format_amount(std::string_view kind, double amount);
/// "2 CPUs, 4 GiB of memory". Zeros are left out.
std::string format_amounts(const Amounts& amounts);

double amount_of(const Amounts& amounts, std::string_view kind);

}  // namespace heddle
