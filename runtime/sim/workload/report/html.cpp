#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/sim/workload/report/report.hpp"

namespace heddle::workload {
namespace {

// Plots as inline SVG, each with its legend. The page's style sheet colours them.

constexpr double width = 880;
constexpr double left = 76;
constexpr double right = width - 24;
constexpr double top = 26;
constexpr double bottom = 236;
constexpr double bar_pitch = 32;

/// Anyone's text, so that it stays text in HTML and SVG.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    if (std::string_view{"&<>\"'"}.find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escaped(text));
}

std::string rule(double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", x1, y1, x2, y2);
}

std::string figure(std::string_view title, double height, std::string_view drawing,
                   std::span<const std::string> legend) {
  auto html = fmt::format(R"(<figure><svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)",
                          width, height, escaped(title), drawing);
  html += "<figcaption>";
  for (std::size_t at = 0; at < legend.size(); ++at)
    html += fmt::format(R"(<span><i class="c{}"></i>{}</span>)", at, escaped(legend[at]));
  return html + "</figcaption></figure>\n";
}

constexpr std::size_t plot_colours = 8;

struct Axis {
  struct Tick {
    double value = 0;
    std::string label;
  };

  std::string title;
  double most = 1;  ///< It begins at zero.
  std::vector<Tick> ticks;
};

/// From zero to `most`, with round numbers of `unit` marked.
Axis linear_axis(std::string title, double most, double unit = 1, std::string_view suffix = "") {
  constexpr double most_ticks = 8;
  const auto units = std::max(most / unit, 1.0);
  double step = 1;
  for (int turn = 0; units / step > most_ticks; ++turn) step *= turn % 3 == 1 ? 2.5 : 2;

  Axis axis{std::move(title), units * unit};
  for (int tick = 0; tick * step <= units; ++tick)
    axis.ticks.push_back({tick * step * unit, fmt::format("{:.0f}{}", tick * step, suffix)});
  return axis;
}

struct Line {
  std::string name;
  std::vector<std::pair<double, double>> points;
};

struct Bar {
  std::string name;
  std::vector<double> shares;  ///< Of each part, and together 1.
};

std::string line_plot(const Axis& across, const Axis& up, std::span<const Line> lines) {
  const auto x_of = [&](double value) { return std::lerp(left, right, value / across.most); };
  const auto y_of = [&](double value) { return std::lerp(bottom, top, value / up.most); };

  auto drawing = text_at(left, top - 12, "start", up.title) +
                 text_at((left + right) / 2, bottom + 40, "middle", across.title);
  for (const auto& [value, label] : up.ticks) {
    drawing += rule(left, y_of(value), right, y_of(value));
    drawing += text_at(left - 8, y_of(value) + 4, "end", label);
  }
  for (const auto& [value, label] : across.ticks) {
    drawing += rule(x_of(value), bottom, x_of(value), bottom + 5);
    drawing += text_at(x_of(value), bottom + 20, "middle", label);
  }

  std::vector<std::string> legend;
  for (const auto& [name, points] : lines) {
    drawing += fmt::format(R"(<polyline class="c{}" points=")", legend.size());
    for (const auto& [x, y] : points) drawing += fmt::format("{:.1f},{:.1f} ", x_of(x), y_of(y));
    drawing += R"("/>)";
    legend.push_back(name);
  }
  return figure(up.title, bottom + 48, drawing, legend);
}

std::string bar_plot(std::string_view title, std::span<const std::string> parts,
                     std::span<const Bar> bars) {
  auto drawing = text_at(left, top - 12, "start", title);
  auto y = top;
  for (const auto& [name, shares] : bars) {
    drawing += text_at(left - 8, y + 16, "end", name);
    auto x = left;
    for (std::size_t part = 0; part < shares.size(); ++part) {
      const auto length = shares[part] * (right - left);
      drawing += fmt::format(
          R"(<rect class="c{}" x="{:.1f}" y="{}" width="{:.1f}" height="24"><title>{}: {:.1f}%</title></rect>)",
          part, x, y, length, escaped(parts[part]), 100 * shares[part]);
      x += length;
    }
    y += bar_pitch;
  }
  return figure(title, y, drawing, parts);
}

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Heddle simulation</title>
<style>
:root { color-scheme: light dark; --faint: #8884; --soft: #667085; }
@media (prefers-color-scheme: dark) { :root { --soft: #a5adba; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 880px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.6em; margin-bottom: .3em; }
h2 { font-size: 1.2em; margin: 1.8em 0 .2em; }
h2 + p, dt, th, figcaption { color: var(--soft); }
h2 + p { margin-top: 0; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1em; }
dd { margin: 0; overflow-wrap: anywhere; }
.warning { border-left: 3px solid #e69f00; padding-left: .7em; overflow-wrap: anywhere; }
.grid { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25em 0 .25em 1.6em; text-align: right; border-bottom: 1px solid var(--faint); }
th { font-weight: 500; }
tr > :first-child { padding-left: 0; text-align: left; }
figure { margin: 1.4em 0; }
figcaption { text-align: center; font-size: 13px; }
figcaption span { display: inline-block; margin: 0 .7em; }
figcaption i { display: inline-block; width: .8em; height: .8em; margin-right: .4em; background: var(--c); }
svg text { font-size: 13px; fill: var(--soft); }
svg line { stroke: var(--faint); }
svg polyline { fill: none; stroke: var(--c); stroke-width: 1.6; stroke-linejoin: round; }
svg rect { fill: var(--c); }
.c0 { --c: #1f83c4; } .c1 { --c: #e69f00; } .c2 { --c: #cc79a7; } .c3 { --c: #009e73; }
.c4 { --c: #d55e00; } .c5 { --c: #56b4e9; } .c6 { --c: #8a6fd1; } .c7 { --c: #8c8c8c; }
</style></head><body>
<h1>Heddle simulation</h1>
)";

constexpr double minute = 60;
constexpr double hour = 60 * minute;
constexpr double day = 24 * hour;

std::string table_row(std::string_view tag, std::span<const std::string> cells) {
  std::string html = "<tr>";
  for (const auto& cell : cells) html += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
  return html + "</tr>\n";
}

std::string section(std::string_view title, std::string_view meaning, const Grid& grid) {
  auto html = fmt::format("<h2>{}</h2><p>{}</p>\n<div class=\"grid\"><table>{}", title, meaning,
                          table_row("th", grid.headings));
  for (const auto& row : grid.rows) html += table_row("td", row);
  return html + "</table></div>\n";
}

Axis time_axis(const Results& results) {
  const auto span = results.seconds;
  if (results.fills) return linear_axis("Jobs that have arrived", span);
  if (span > 4 * day) return linear_axis("Days", span, day);
  if (span > 4 * hour) return linear_axis("Hours", span, hour);
  return span > 4 * minute ? linear_axis("Minutes", span, minute) : linear_axis("Seconds", span);
}

Line over_time(const Results& results, std::size_t gauge, double scale) {
  Line line{std::string{gauge_name(gauge)}};
  for (double begins = 0; const auto& levels : results.timeline) {
    line.points.emplace_back(begins, levels[gauge] * scale);
    begins = std::min(begins + results.step, results.seconds);
    line.points.emplace_back(begins, levels[gauge] * scale);
  }
  return line;
}

double highest(std::span<const Line> lines) {
  double most = 0;
  for (const auto& line : lines) {
    for (const auto& [x, y] : line.points) most = std::max(most, y);
  }
  return most;
}

std::string utilisation_plot(const Results& results) {
  std::vector<Line> lines;
  lines.reserve(results.utilisation.size());
  for (const auto& use : results.utilisation)
    lines.push_back(over_time(results, use.gauge, 100 / use.capacity));
  return line_plot(time_axis(results),
                   linear_axis("Share of the cluster", std::max(highest(lines), 100.0), 1, "%"),
                   lines);
}

std::string backlog_plot(const Results& results) {
  const std::array lines{over_time(results, gauge::waiting, 1)};
  return line_plot(time_axis(results), linear_axis("Tasks that wait", highest(lines)), lines);
}

/// Logarithmic, since waits run from nothing to weeks. Only the busiest queues have a colour.
std::string waits_plot(const Results& results) {
  const auto place = [](double seconds) { return std::log1p(seconds); };
  auto queues = results.queues;
  std::ranges::stable_sort(queues, std::greater{}, &QueueResults::started);

  Axis waits{"Wait", place(10)};
  std::vector<Line> lines;
  for (const auto& queue : queues | std::views::take(plot_colours)) {
    auto& points = lines.emplace_back(queue.path).points;
    for (double percent = 0; const auto wait : queue.wait_percentiles) {
      points.emplace_back(place(wait), std::max(percent - 1, 0.0));
      points.emplace_back(place(wait), percent++);
      waits.most = std::max(waits.most, place(wait));
    }
  }
  for (auto& line : lines) {
    if (!line.points.empty()) line.points.emplace_back(waits.most, 100);
  }
  for (const auto wait : {0.0, 1.0, 10.0, minute, 10 * minute, hour, 6 * hour, day, 7 * day}) {
    if (place(wait) <= waits.most) waits.ticks.push_back({place(wait), roughly(wait)});
  }
  return line_plot(waits, linear_axis("Jobs that had started", 100, 1, "%"), lines);
}

std::string locality_plot(const Results& results) {
  const std::array<std::string, 3> levels{"On node", "In rack", "Elsewhere"};
  std::vector<Bar> bars;
  bars.reserve(results.locality.size());
  for (const auto& row : results.locality)
    bars.push_back({size_name(row), {row.share(0), row.share(1), row.share(2)}});
  return bar_plot("Where tasks ran, by the size of their job", levels, bars);
}

}  // namespace

std::string as_html(const Results& results, std::span<const Input> inputs) {
  auto html = fmt::format("{}<p>{}</p>\n<dl>", head, escaped(headline(results)));
  for (const auto& [name, value] : inputs)
    html += fmt::format("<dt>{}</dt><dd>{}</dd>", escaped(name), escaped(value));
  html += "</dl>\n";
  for (const auto& warning : results.warnings)
    html += fmt::format("<p class=\"warning\">{}</p>\n", escaped(warning));

  html += section("Utilisation", "What running tasks asked for, as a share of what the nodes have.",
                  utilisation_grid(results));
  html += utilisation_plot(results);
  if (results.fills) {
    html += section("Queues", "A job that found no room on arrival was turned away.",
                    queue_grid(results));
  } else {
    html += section("Waits by queue", "From a job's submission until its first task starts.",
                    queue_grid(results));
    html += waits_plot(results) + backlog_plot(results);
  }
  if (!results.locality.empty()) {
    html += section("Locality", "How near to a replica of its block each task ran.",
                    locality_grid(results));
    html += locality_plot(results);
  }
  return html + "</body></html>\n";
}

}  // namespace heddle::workload
