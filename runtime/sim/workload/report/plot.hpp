#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Plots as inline SVG, each with its legend. The page's style sheet colours them.
namespace heddle::workload {

inline constexpr std::size_t plot_colours = 8;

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
Axis linear_axis(std::string title, double most, double unit = 1, std::string_view suffix = "");

struct Line {
  std::string name;
  std::vector<std::pair<double, double>> points;
};

struct Bar {
  std::string name;
  std::vector<double> shares;  ///< Of each part, and together 1.
};

std::string line_plot(const Axis& across, const Axis& up, std::span<const Line> lines);
std::string bar_plot(std::string_view title, std::span<const std::string> parts,
                     std::span<const Bar> bars);

/// Anyone's text, so that it stays text in HTML and SVG.
std::string escaped(std::string_view text);

}  // namespace heddle::workload
