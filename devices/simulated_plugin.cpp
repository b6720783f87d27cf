#include "devices/simulated_plugin.hpp"

#include <cctype>
#include <utility>

#include "protocol/model/amounts.hpp"

namespace heddle {

SimulatedPlugin::SimulatedPlugin(std::string type, std::size_t count, std::string model)
    : type_{std::move(type)}, count_{count}, model_{std::move(model)} {}

Registration SimulatedPlugin::describe() {
  return {.name = "simulated",
          .type = type_,
          .simulated = true,
          .programs = type_ == kind::fpga,
          .env_without_devices = {{visibility_variable(), ""}}};
}

std::vector<Device> SimulatedPlugin::list() {
  std::vector<Device> devices(count_);
  for (std::size_t index = 0; index < count_; ++index) {
    devices[index] = {.id = type_ + std::to_string(index), .model = model_};
  }
  return devices;
}

RuntimeSpec SimulatedPlugin::allocate(const Device& device) {
  return {.env = {{visibility_variable(), device.id.substr(type_.size())}}};
}

std::string SimulatedPlugin::visibility_variable() const {
  if (type_ == kind::gpu) return "CUDA_VISIBLE_DEVICES";
  std::string variable = "HEDDLE_";
  for (const unsigned char letter : type_) {
    variable += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  }
  return variable + "_DEVICES";
}

}  // namespace heddle
