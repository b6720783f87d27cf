#include <iostream>

#include "actors/queue/survey.hpp"
#include "runtime/cli/common_options.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/values.hpp"
#include "runtime/config/load.hpp"
#include "runtime/config/spark/plan_json.hpp"
#include "runtime/sim/replay/replay.hpp"

// The verbs that read files and need no cluster.
namespace heddle::cli {

int verbs::check(const Invocation& invocation) {
  Format format;
  Amounts total;
  bool convert = false;
  const auto operands = invocation.parse(
      {format.option(),
       {"total", "NAME=AMOUNT", "The cluster's size, such as memory=1T,cpus=256",
        [&](const std::string& value) { merge_amounts(total, value); }},
       switch_option("to-toml", "Print a heddle.toml that says the same", convert)});
  if (convert && format.json) throw invocation.misuse("--to-toml and --json exclude each other");

  const std::vector<std::filesystem::path> files{operands.begin(), operands.end()};
  auto [config, warnings] = load_config(files);
  if (total.empty() && !convert && shares_depend_on_total(config)) {
    warnings.emplace_back(
        "these shares are as if absolute amounts took nothing; give --total for the true ones");
  }
  if (format.json) {
    print(preview_as_json(preview_queues(config, total), warnings, !total.empty()));
  } else {
    print(convert ? to_toml(config)
                  : preview_as_text(preview_queues(config, total), Palette::of_stdout()));
    for (const auto& warning : warnings) warn(warning);
  }
  return 0;
}

int verbs::replay(const Invocation& invocation) {
  heddle::replay(invocation.parse({}).front(), std::cout);
  if (!std::cout.flush()) throw Error{"cannot write the output"};
  return 0;
}

int verbs::spark_plan(const Invocation& invocation) {
  Format format;
  auto settings = spark::Settings::read(invocation.parse({format.option()}).front());
  try {
    const auto plan = spark::make_plan(settings);
    print(format.json ? spark::to_json_line(plan) : as_text(plan, Palette::of_stdout()));
    for (const auto& warning : plan.warnings) warn(warning.message);
    for (const auto& remark : settings.remarks_on_unread()) warn(remark);
    return 0;
  } catch (const spark::Refusal& refusal) {
    if (format.json) print(spark::to_json_line(refusal));
    say(refusal.what());
    return 1;
  }
}

}  // namespace heddle::cli
