#pragma once

#include "runtime/cli/invocation.hpp"
#include "runtime/daemon/daemon.hpp"

// The flags that describe a manager or a node. Each group fills what it is given.
namespace heddle::cli {

OptionGroup manager_flags(ManagerOptions& manager);
OptionGroup gateway_flags(YarnOptions& yarn);
OptionGroup web_flags(WebOptions& web);
Option log_format_option(LogFormat& format);
Option store_option(std::string_view help, std::string& url);
OptionGroup node_flags(NodeOptions& node);

/// For the node of an embedded cluster. `used` gets the name of the last flag that was given.
OptionGroup embedded_flags(NodeOptions& node, std::string_view& used);

}  // namespace heddle::cli
