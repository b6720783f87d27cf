#include "runtime/cli/interruption.hpp"

#include <atomic>
#include <cerrno>
#include <chrono>

#include <semaphore.h>
#include <unistd.h>

#include "protocol/model/attempt.hpp"

namespace heddle::cli {
namespace {

using Clock = std::chrono::steady_clock;

// timeout(1) signals its child and then the child's group. That is one request, not two.
constexpr std::chrono::milliseconds echo_time{100};

// A handler may use lock-free atomics and sem_post, and little else.
std::atomic<int> first_signal;
std::atomic<Clock::time_point> first_request{Clock::time_point::max()};
static_assert(decltype(first_request)::is_always_lock_free);
std::atomic<void (*)()> exit_hook;
sem_t wake;

void handle(int signal) {
  if (signal == SIGPIPE) return;
  const int saved = errno;
  if (signal != SIGHUP) {
    auto first = Clock::time_point::max();
    const auto now = Clock::now();
    if (!first_request.compare_exchange_strong(first, now) && now - first > echo_time) {
      if (const auto clean_up = exit_hook.load()) clean_up();
      ::_exit(exit_code::signal_base + signal);
    }
  }
  Interruption::request(signal);
  errno = saved;
}

}  // namespace

Interruption::Interruption(void (*before_exit)()) {
  exit_hook = before_exit;
  first_signal = 0;
  first_request = Clock::time_point::max();
  ::sem_init(&wake, 0, 0);

  // Handled rather than ignored or blocked, since an embedded cluster's tasks would inherit that.
  struct sigaction action{};
  action.sa_handler = handle;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    ::sigaction(signal, nullptr, &previous_[signal]);
    const bool under_nohup = signal == SIGHUP && previous_[signal].sa_handler == SIG_IGN;
    if (!under_nohup) ::sigaction(signal, &action, nullptr);
  }
}

Interruption::~Interruption() {
  for (const auto& [signal, action] : previous_) ::sigaction(signal, &action, nullptr);
  ::sem_destroy(&wake);
}

int Interruption::cause() { return first_signal; }

void Interruption::request(int signal) {
  int none = 0;
  if (first_signal.compare_exchange_strong(none, signal)) ::sem_post(&wake);
}

Interruption::Responder::Responder(std::function<void()> respond)
    : thread_{[respond = std::move(respond)](const std::stop_token& stop) {
        while (cause() == 0 && !stop.stop_requested()) ::sem_wait(&wake);
        if (cause() != 0) respond();
      }} {}

Interruption::Responder::~Responder() {
  thread_.request_stop();
  ::sem_post(&wake);
}

}  // namespace heddle::cli
