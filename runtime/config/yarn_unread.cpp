#include <algorithm>
#include <map>
#include <set>

#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/yarn_keys.hpp"
#include "runtime/config/yarn_reader.hpp"

namespace heddle::config::yarn {
namespace {

constexpr auto npos = std::string_view::npos;

std::vector<std::string> strings(std::span<const std::string_view> keys) {
  return {keys.begin(), keys.end()};
}

// The keys that a misspelling may have been meant for: real ones, honoured or not.
std::vector<std::string> with_unhonoured(std::span<const std::string_view> keys) {
  auto all = strings(keys);
  for (const auto& entry : unhonoured) all.emplace_back(entry.key);
  return all;
}

std::string_view first_parts(std::string_view key, int count) {
  auto end = npos;
  do end = key.find('.', end + 1);
  while (end != npos && --count > 0);
  return key.substr(0, end);
}

std::optional<std::string_view> unhonoured_feature(std::string_view key) {
  const auto dotted = fmt::format(".{}.", key);
  for (const auto& [part, feature] : unhonoured) {
    if (key.find(part) != npos && dotted.find(fmt::format(".{}.", part)) != npos) return feature;
  }
  return std::nullopt;
}

// Says why a key went unread. Keys with the same reason share a warning.
class Explainer {
 public:
  explicit Explainer(const Config& config) : config_{config} { collect(config.root); }

  std::string reason(std::string_view key) const {
    if (key.starts_with(preemption_prefix)) {
      const auto meant = nearest(key.substr(preemption_prefix.size()), preemption_);
      if (meant) return unknown(preemption_prefix, *meant);
    }
    if (const auto feature = unhonoured_feature(key)) {
      return fmt::format("not honoured, since Heddle does not support {}", *feature);
    }
    if (key.starts_with(prefix)) return scheduler_reason(key.substr(prefix.size()));
    if (key.starts_with(types_prefix)) return type_reason(key);

    const auto head = first_parts(key, 3);
    const std::array right_head{std::string{first_parts(prefix, 3)}};
    if (head != key && nearest(head, right_head)) {
      return unknown(right_head[0], key.substr(head.size()));
    }
    if (const auto meant = nearest(key, site_)) return unknown(*meant, "");
    return "not honoured, since Heddle has no such setting";
  }

 private:
  static constexpr std::string_view types_prefix = "yarn.resource-types.";

  void collect(const QueueConfig& queue) {
    paths_.insert(queue.path);
    for (const auto& child : queue.children) collect(child);
  }

  static std::string unknown(std::string_view head, std::string_view tail) {
    return printable(
        fmt::format("unknown, and ignored (the nearest real key is {}{})", head, tail));
  }

  static std::string unknown(std::string_view scope, std::string_view name,
                             std::span<const std::string> real) {
    const auto meant = nearest(name, real);
    return meant ? unknown(scope, *meant) : "unknown, and ignored";
  }

  // The longest path of a queue that `rest` begins with.
  std::string_view queue_of(std::string_view rest) const {
    std::string_view path;
    for (auto dot = rest.find('.'); dot != npos && paths_.contains(rest.substr(0, dot));
         dot = rest.find('.', dot + 1)) {
      path = rest.substr(0, dot);
    }
    return path;
  }

  std::string scheduler_reason(std::string_view rest) const {
    if (const auto path = queue_of(rest); !path.empty()) {
      return queue_reason(path, rest.substr(path.size() + 1));
    }
    // The path may lack its "root.", or have it in capitals.
    const auto rooted = fmt::format(
        "root.{}", to_lower(rest).starts_with("root.") ? rest.substr(rest.find('.') + 1) : rest);
    const auto path = queue_of(rooted);
    const auto meant = nearest(rest, scheduler_);
    if (meant && path == "root") return unknown(prefix, *meant);
    return unknown(fmt::format("{}{}.", prefix, path), rooted.substr(path.size() + 1), queue_);
  }

  std::string queue_reason(std::string_view path, std::string_view name) const {
    const auto scope = fmt::format("{}{}.", prefix, path);
    for (const auto& [old, now] : renamed_keys) {
      if (name == old) return unknown(scope, now);
    }
    const auto head = first_parts(name, 1);
    const auto last = name.substr(name.rfind('.') + 1);
    const auto before_last = scope + std::string{name.substr(0, name.size() - last.size())};
    const bool of_label = head == "accessible-node-labels" && head != name;
    if (head == "user-settings")
      return unknown(before_last, last, std::array{std::string{"weight"}});
    if (of_label ? last == "maximum-am-resource-percent"
                 : std::ranges::count(queue_keys, name) != 0) {
      return "ignored on a parent queue, as in YARN";
    }
    if (of_label) return unknown(before_last, last, label_);
    if (head == name || is_misspelt_key(name)) return unknown(scope, name, queue_);
    if (const auto meant = nearest(head, scopes_))
      return unknown(scope + *meant, name.substr(head.size()));
    return fmt::format("ignored, since {} is not listed in {}", quote(head),
                       queue_key(path, "queues"));
  }

  // A short name in front of a real key is a queue, however like a misspelling the whole looks.
  bool is_misspelt_key(std::string_view dotted) const {
    const auto meant = nearest(dotted, queue_);
    return meant && !dotted.ends_with("." + *meant);
  }

  std::string type_reason(std::string_view key) const {
    const auto dot = key.rfind('.');
    const auto name = key.substr(dot + 1);
    if (name == "tags") return "not honoured, since Heddle does not support tags on resources";
    const auto type = key.substr(0, dot).substr(std::min(dot, types_prefix.size()));
    const auto kind = canonical_kind(type);
    if (kind == kind::memory || kind == kind::cpus ||
        std::ranges::count(config_.resource_kinds, kind) != 0) {
      return unknown(fmt::format("{}{}.", types_prefix, yarn_kind(kind)), name, type_);
    }
    return fmt::format("ignored, since {} is not listed in yarn.resource-types", quote(type));
  }

  const Config& config_;
  std::set<std::string_view> paths_;
  std::vector<std::string> site_ = strings(site_keys);
  std::vector<std::string> type_ = strings(type_keys);
  std::vector<std::string> preemption_ = strings(preemption_keys);
  std::vector<std::string> label_ = strings(label_keys);
  std::vector<std::string> scheduler_ = with_unhonoured(scheduler_keys);
  std::vector<std::string> queue_ = with_unhonoured(queue_keys);
  std::vector<std::string> scopes_{"accessible-node-labels", "user-settings"};
};

}  // namespace

std::optional<std::string> unread_capacity(const HadoopSettings& settings, const Config& config,
                                           std::string_view path) {
  const auto scope = fmt::format("{}{}.", prefix, path);
  const std::array capacity{std::string{"capacity"}};
  for (const auto rest : settings.keys_under(scope)) {
    const auto key = scope + std::string{rest};
    if (settings.find(key)->read || unhonoured_feature(key) ||
        !nearest(rest.substr(rest.rfind('.') + 1), capacity)) {
      continue;
    }
    return fmt::format("{}, which is {}", printable(key), Explainer{config}.reason(key));
  }
  return std::nullopt;
}

void warn_of_unread_keys(HadoopSettings& settings, const Config& config) {
  const Explainer explainer{config};
  std::map<std::pair<std::string, std::string>, std::vector<std::string_view>> groups;
  for (const auto key : settings.keys_under("")) {
    const auto& property = *settings.find(key);
    if (!property.read) groups[{property.file, explainer.reason(key)}].push_back(key);
  }
  for (const auto& [group, keys] : groups) {
    const auto& [file, reason] = group;
    if (keys.size() == 1) {
      settings.warn(keys.front(), reason);
    } else {
      settings.warn(printable(fmt::format("{}{}{} keys are {}: {}", file, file.empty() ? "" : ": ",
                                          keys.size(), reason, fmt::join(keys, ", "))));
    }
  }
}

}  // namespace heddle::config::yarn
