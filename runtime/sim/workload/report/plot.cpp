#include "runtime/sim/workload/report/plot.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "protocol/model/text.hpp"

namespace heddle::workload {
namespace {

constexpr double width = 880;
constexpr double left = 76;
constexpr double right = width - 24;
constexpr double top = 26;
constexpr double bottom = 236;
constexpr double bar_pitch = 32;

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

}  // namespace

Axis linear_axis(std::string title, double most, double unit, std::string_view suffix) {
  constexpr double most_ticks = 8;
  const auto units = std::max(most / unit, 1.0);
  double step = 1;
  for (int turn = 0; units / step > most_ticks; ++turn) step *= turn % 3 == 1 ? 2.5 : 2;

  Axis axis{std::move(title), units * unit};
  for (int tick = 0; tick * step <= units; ++tick)
    axis.ticks.push_back({tick * step * unit, fmt::format("{:.0f}{}", tick * step, suffix)});
  return axis;
}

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

}  // namespace heddle::workload
