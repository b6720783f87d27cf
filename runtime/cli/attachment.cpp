#include "runtime/cli/attachment.hpp"

#include "runtime/cli/console.hpp"
#include "runtime/cli/interruption.hpp"

namespace heddle::cli {

Attachment::Attachment(const std::filesystem::path& cluster, JobId job, Input input)
    : cluster_{cluster},
      job_{job},
      has_terminal_{input == Input::terminal},
      pump_{cluster, job, 0, input, std::bind_front(&Attachment::give_up, this)} {}

void Attachment::on_attempt(const TaskStatus& attempt) {
  finish_showing();
  if (is_final(attempt.state)) return;
  pump_.aim_at(attempt.index, attempt.attempts);
  if (!has_terminal_) return;
  const AttemptKey key{.job = job_, .number = attempt.attempts};
  screen_ = std::jthread{[this, key](const std::stop_token& stop) { show(key, stop); }};
}

void Attachment::finish_showing() {
  screen_ = {};
  let_go_of_keys();
}

void Attachment::show(const AttemptKey& key, const std::stop_token& stop) const {
  Console console;
  try {
    ChannelEnd{cluster_, stop}.listen(key, 0, [&](Stream stream, std::string_view bytes) {
      console.write(stream, bytes);
      return console.failure() == 0;
    });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the job's follower meets it too.
  }
  if (console.failure() != 0) Interruption::request(SIGPIPE);
}

// A task that took part of its input for the whole might well succeed.
void Attachment::give_up(const Error& fault) {
  {
    const std::scoped_lock lock{mutex_};
    failure_ = fault;
  }
  Interruption::request(SIGTERM);
}

void Attachment::rethrow() const {
  const std::scoped_lock lock{mutex_};
  if (failure_) throw Error{*failure_};
}

}  // namespace heddle::cli
