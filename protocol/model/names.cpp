#include <boost/describe/enum_to_string.hpp>

#include "protocol/wire/described.hpp"

namespace heddle {

using boost::describe::enum_to_string;

std::string_view to_string(State state) { return enum_to_string(state, "unknown"); }
std::string_view to_string(Locality locality) { return enum_to_string(locality, "unknown"); }
std::string_view to_string(Reason::Kind kind) { return enum_to_string(kind, "unknown"); }
std::string_view to_string(Role role) { return enum_to_string(role, "unknown"); }
std::string_view to_string(NodeState state) { return enum_to_string(state, "unknown"); }
std::string_view to_string(DeviceState state) { return enum_to_string(state, "unknown"); }

}  // namespace heddle
