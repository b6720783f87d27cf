#include "runtime/gateways/http/log_files.hpp"

#include <fmt/core.h>

#include "protocol/model/log_files.hpp"
#include "protocol/model/text.hpp"

namespace heddle::http {

void list_log_files(Exchange& exchange, const wire::Attempt* attempt) {
  if (attempt == nullptr) return exchange.answer_json(Json::array());
  exchange.ask<wire::Output>(
      wire::ReadOutput{
          .node = attempt->status.node, .key = attempt->key, .file = wire::whole_log_folder},
      [](Exchange& self, const wire::Output& output) { self.answer_json(output.files); });
}

void require_log_file(const wire::Attempt& attempt, const std::string& file,
                      const wire::Output& output) {
  const bool exists = output.files == std::vector{file};
  if (exists || (!output.complete && output.out.empty())) return;
  throw Refusal{status::not_found,
                fmt::format("task {} has no log file {}; its logs/files lists those that it has",
                            attempt.key.task, quote(file))};
}

}  // namespace heddle::http
