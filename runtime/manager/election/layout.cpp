#include "runtime/manager/election/layout.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::etcd {
namespace {

constexpr int operations_per_step = 120;
constexpr std::size_t bytes_per_step = 1 * limits::mib;
constexpr std::size_t bytes_per_part = 768 * limits::kib;
static_assert(2 * limits::frame_bytes / bytes_per_part < 255);

std::string key_of_part(const std::string& key, std::size_t part) {
  return part == 0 ? key : key + '\0' + static_cast<char>(part);
}

/// The first key after this one and its parts.
std::string after_parts_of(const std::string& key) { return key + '\1'; }

/// Fills one transaction after another.
class Steps {
 public:
  pb::Transaction& with_room_for(std::size_t bytes) {
    if (steps_.empty() || bytes_ + bytes > bytes_per_step ||
        steps_.back().operations_size() == operations_per_step)
      begin_another();
    bytes_ += bytes;
    return steps_.back();
  }

  void put(const std::string& key, std::string value) {
    auto& step = with_room_for(key.size() + value.size());
    add_put(step, key, std::move(value));
  }

  void begin_another() {
    steps_.emplace_back();
    bytes_ = 0;
  }

  std::vector<pb::Transaction> take() { return std::move(steps_); }

 private:
  std::vector<pb::Transaction> steps_;
  std::size_t bytes_ = 0;
};

bool puts_what_it_erases(const Batch& batch) {
  return std::ranges::any_of(batch.erasures(), [&](const Batch::Range& keys) {
    return batch.values().lower_bound(keys.first) != batch.values().upper_bound(keys.last);
  });
}

}  // namespace

std::vector<pb::Transaction> steps_of(const Batch& batch, const std::string& prefix) {
  Steps steps;
  for (const auto& [first, last] : batch.erasures())
    add_erase(steps.with_room_for(2 * prefix.size() + first.size() + last.size()), prefix + first,
              after_parts_of(prefix + last));
  // etcd refuses a transaction that does both to one key.
  if (puts_what_it_erases(batch)) steps.begin_another();

  for (const auto& [key, frame] : batch.values()) {
    const std::string_view bytes{reinterpret_cast<const char*>(frame.data()),
                                 std::span{frame}.size_bytes()};
    const auto parts = 1 + bytes.size() / bytes_per_part;
    for (std::size_t part = 0; part < parts; ++part) {
      const std::string count(part == 0 ? 1 : 0, static_cast<char>(parts));
      steps.put(key_of_part(prefix + key, part),
                count + std::string{bytes.substr(part * bytes_per_part, bytes_per_part)});
    }
  }
  return steps.take();
}

std::string staged_key(const std::string& prefix, std::size_t step) {
  return fmt::format("{}{:08x}", prefix, step);
}

std::vector<pb::Transaction> staging_of(const std::vector<pb::Transaction>& steps,
                                        const std::string& prefix) {
  Steps staging;
  for (std::size_t step = 0; step < steps.size(); ++step)
    staging.put(staged_key(prefix, step), steps[step].SerializeAsString());
  return staging.take();
}

void apply(const pb::Transaction& step, Entries& entries) {
  for (const auto& operation : step.operations()) {
    if (operation.has_put()) {
      entries[operation.put().key()] = operation.put().value();
    } else if (const auto& erase = operation.erase(); erase.key() < erase.end()) {
      entries.erase(entries.lower_bound(erase.key()), entries.lower_bound(erase.end()));
    }
  }
}

void assemble(Entries& entries, const std::function<void(const Frame&)>& take) {
  while (!entries.empty()) {
    const auto key = entries.begin()->first;
    auto bytes = std::move(entries.begin()->second);
    const std::size_t parts = bytes.empty() ? 0 : static_cast<unsigned char>(bytes.front());
    for (std::size_t part = 1; part < parts; ++part) {
      const auto found = entries.find(key_of_part(key, part));
      if (found == entries.end()) throw Error{fmt::format("{} lacks a part", quote(key))};
      bytes += found->second;
    }
    if (parts == 0 || bytes.size() % sizeof(Frame::value_type) != 1)
      throw Error{fmt::format("{} is not a record", quote(key))};
    // With any parts that a longer value has left behind.
    entries.erase(entries.begin(), entries.lower_bound(after_parts_of(key)));

    Frame frame(bytes.size() / sizeof(Frame::value_type));
    std::copy(bytes.begin() + 1, bytes.end(), reinterpret_cast<char*>(frame.data()));
    take(frame);
  }
}

}  // namespace heddle::etcd
