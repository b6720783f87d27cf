#include <map>

#include <fmt/core.h>

#include "protocol/model/text.hpp"
#include "runtime/cli/completions/completions.hpp"
#include "runtime/cli/console.hpp"
#include "runtime/cli/verbs.hpp"

namespace heddle::cli {

int verbs::completions(const Invocation& invocation) {
  using namespace cli::completions;
  const std::map<std::string, std::string (*)(const Grammar&)> writers{
      {"bash", for_bash}, {"zsh", for_zsh}, {"fish", for_fish}};
  const auto shell = invocation.parse({}).front();
  const auto writer = writers.find(shell);
  if (writer == writers.end())
    throw invocation.misuse(fmt::format("{} is not bash, zsh or fish", quote(shell)));
  print(writer->second(grammar()));
  return 0;
}

}  // namespace heddle::cli
