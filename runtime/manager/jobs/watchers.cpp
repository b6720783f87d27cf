#include "runtime/manager/jobs/watchers.hpp"

#include "protocol/model/limits.hpp"

namespace heddle {
namespace {

/// News waits this long for more, so that a storm of short tasks is not a storm of answers.
constexpr std::chrono::milliseconds linger{10};

}  // namespace

void Watchers::watch(const JobRecord& job, const wire::Watch& watch, Reply reply) {
  const auto backlog = job.changes_after(watch.cursor);
  // One who will not wait gets a glance, as `show` does, even while the disk fails.
  if (watch.patience.count() <= 0) return reply(job.progress(watch.cursor));
  if (is_final(job.summary().state) || backlog >= limits::page_items) {
    return tell(reply, job.progress(watch.cursor));
  }
  auto& polls = audiences_[job.summary().id].polls;
  const auto poll =
      polls.insert(polls.end(), Poll{watch.cursor, std::move(reply), {}, backlog > 0});
  const auto patience = std::min<std::chrono::milliseconds>(watch.patience, limits::patience);
  answer_after(poll->has_news ? linger : patience, job.summary().id, poll);
}

void Watchers::await_end(const JobRecord& job, Reply reply) {
  if (is_final(job.summary().state)) return tell(reply, job.summary());
  auto& awaiting = audiences_[job.summary().id].awaiting_end;
  std::erase_if(awaiting, [](const Reply& earlier) { return !earlier.is_wanted(); });
  awaiting.push_back(std::move(reply));
}

void Watchers::on_change(const JobRecord& job) {
  const auto found = audiences_.find(job.summary().id);
  if (found == audiences_.end()) return;
  auto& [polls, awaiting_end] = found->second;

  if (is_final(job.summary().state)) {
    for (const auto& poll : polls) tell(poll.reply, job.progress(poll.cursor));
    for (const auto& reply : awaiting_end) tell(reply, job.summary());
    audiences_.erase(found);
    return;
  }
  for (auto poll = polls.begin(); poll != polls.end(); ++poll) {
    if (!std::exchange(poll->has_news, true)) answer_after(linger, found->first, poll);
  }
}

void Watchers::tell(const Reply& reply, wire::Body news) {
  store_.when_committed([reply, news = std::move(news)]() mutable { reply(std::move(news)); });
}

void Watchers::answer_after(Loop::Clock::duration delay, JobId job,
                            std::list<Poll>::iterator poll) {
  poll->timer = loop_.after(delay, [this, job, poll] {
    tell(poll->reply, store_.jobs().at(job).progress(poll->cursor));
    audiences_.at(job).polls.erase(poll);
  });
}

}  // namespace heddle
