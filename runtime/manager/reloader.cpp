#include "runtime/manager/reloader.hpp"

#include "protocol/model/causes.hpp"

namespace heddle {

void Reloader::reload(const Reply& reply) {
  const auto read = std::make_shared<Result<LoadedConfig>>();
  core_.loop.off_loop(
      [read, reread = reread_] {
        try {
          read->value = reread();
        } catch (const std::exception& error) {
          read->refusal = wire::Failure{error.what()};
        }
      },
      inbox_.posting([this, read, reply] {
        if (read->refusal) return refuse(*read->refusal, reply);
        apply(std::move(read->value), reply);
      }));
}

void Reloader::apply(LoadedConfig loaded, const Reply& reply) {
  const auto config = std::make_shared<const Config>(std::move(loaded.config));
  const auto conclude = [this, reply, config,
                         of_files = std::move(loaded.warnings)](Result<wire::Reloaded> result) {
    if (result.refusal) return refuse(*result.refusal, reply);
    core_.config = config;
    usage_.reconfigure(*config);
    if (on_reloaded_) on_reloaded_(*config);

    auto& warnings = result.value.warnings;
    warnings.insert(warnings.begin(), of_files.begin(), of_files.end());
    for (const auto& warning : warnings) core_.log.warn(warning);
    core_.log.info("the configuration has been reloaded");
    if (on_reloaded_) return core_.confirm(reply, result.value);
    reply(result.value);
  };
  core_.queues.send(msg::Reconfigure{config, inbox_.once<Result<wire::Reloaded>>(conclude)});
}

void Reloader::refuse(const wire::Failure& why, const Reply& reply) const {
  const auto error = make_error("reload_refused", error_of(why));
  core_.log.warn(error.what());
  reply.refuse(error);
}

}  // namespace heddle
