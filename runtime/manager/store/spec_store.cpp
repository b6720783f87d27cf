#include "runtime/manager/store/spec_store.hpp"

#include "protocol/model/limits.hpp"

namespace heddle {
namespace {

std::size_t bytes_of(const std::string& text) { return sizeof(std::string) + text.size(); }

std::size_t bytes_of(const std::vector<std::string>& texts) {
  std::size_t bytes = sizeof(std::vector<std::string>);
  for (const auto& text : texts) bytes += bytes_of(text);
  return bytes;
}

}  // namespace

std::size_t bytes_of(const JobSpec& job) {
  auto bytes = bytes_of(job.command) + bytes_of(job.cwd) + bytes_of(job.bitstream) +
               bytes_of(job.output) + bytes_of(job.image) + bytes_of(job.prefer) +
               bytes_of(job.require) + bytes_of(job.avoid) + job.after.size() * sizeof(JobId);
  if (job.script) bytes += bytes_of(job.script->path) + bytes_of(job.script->text);
  for (const auto& [name, value] : job.soft_limits) bytes += bytes_of(name) + sizeof value;
  for (const auto& [name, value] : job.env) bytes += bytes_of(name) + bytes_of(value);
  for (const auto& [argument, hosts] : job.each) bytes += bytes_of(argument) + bytes_of(hosts);
  return bytes;
}

const SpecStore::Entry* SpecStore::find(JobId job) const {
  const auto found = entries_.find(job);
  return found == entries_.end() ? nullptr : &found->second;
}

void SpecStore::replace(JobId job, std::shared_ptr<const JobSpec> spec) {
  const bool was_shelved = shelved_.contains(job);
  unshelve(job);
  entries_.at(job).spec = std::move(spec);
  if (was_shelved) shelve(job);
}

bool SpecStore::erase(JobId job) {
  unshelve(job);
  return entries_.erase(job) > 0;
}

void SpecStore::shelve(JobId job) {
  if (entries_.contains(job) && shelved_.insert(job).second)
    shelved_bytes_ += bytes_of(*entries_.at(job).spec);
}

void SpecStore::unshelve(JobId job) {
  if (shelved_.erase(job) > 0) shelved_bytes_ -= bytes_of(*entries_.at(job).spec);
}

std::optional<JobId> SpecStore::surplus() const {
  return shelved_bytes_ > limits::retriable_bytes ? std::optional{*shelved_.begin()} : std::nullopt;
}

}  // namespace heddle
