#pragma once

#include <string>

#include "protocol/model/config.hpp"
#include "protocol/model/host_names.hpp"

namespace heddle {

/// Finds nodes in a configuration's racks, however the two spell a host's name.
class RackTable {
 public:
  struct Entry {
    std::string rack;       ///< Empty if the table gives the node none.
    std::string ambiguity;  ///< Why it gives none, if it could mean the node.
  };

  /// The configuration must outlive it.
  explicit RackTable(const Config& config)
      : racks_{&config.racks}, hosts_{HostNames::of(std::views::keys(config.racks))} {}

  /// `node` is one of `nodes`.
  Entry look_up(const std::string& node, const HostNames& nodes) const;

 private:
  const decltype(Config::racks)* racks_;
  HostNames hosts_;
};

}  // namespace heddle
