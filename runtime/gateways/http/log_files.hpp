#pragma once

#include "runtime/gateways/http/exchange.hpp"

// The files of a YARN container's log folder.
namespace heddle::http {

/// Answers with their names. An `attempt` that is null has none.
void list_log_files(Exchange& exchange, const wire::Attempt* attempt);

/// Throws `Refusal` if `output` shows that the attempt has no such file, and never will.
void require_log_file(const wire::Attempt& attempt, const std::string& file,
                      const wire::Output& output);

}  // namespace heddle::http
