#include <algorithm>
#include <set>

#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/defaults.hpp"
#include "runtime/config/yarn_keys.hpp"
#include "runtime/config/yarn_reader.hpp"

namespace heddle::config::yarn {
namespace {

QueueState parse_state(std::string_view text) {
  const auto word = to_lower(trim(text));
  if (word == "running") return QueueState::running;
  if (word == "stopped") return QueueState::stopped;
  throw Error{fmt::format("{} is not a state; write RUNNING or STOPPED", quote(trim(text)))};
}

// A policy goes by its short name or by its class.
std::optional<ApplicationOrder> application_order(std::string_view word) {
  if (word == "fifo" || word.ends_with(".fifoorderingpolicy")) return ApplicationOrder::fifo;
  if (word == "fair" || word.ends_with(".fairorderingpolicy")) return ApplicationOrder::fair;
  return std::nullopt;
}

class QueueReader {
 public:
  QueueReader(HadoopSettings& settings, const Units& units, Leftovers leftovers, Config& config)
      : settings_{settings}, units_{units}, leftovers_{leftovers}, config_{config} {}

  void read_tree() {
    auto& root = config_.root = default_root(config_);
    // Only leaves read keys of their own for these, so the defaults reach them from root.
    read(scheduler_key("minimum-user-limit-percent"), parse_single, root.minimum_user_percent);
    read(scheduler_key("user-limit-factor"), parse_single, root.user_limit_factor);
    read(scheduler_key("maximum-am-resource-percent"), parse_single,
         root.partitions[""].master_fraction);
    read_queue(root, nullptr);
    read_stopped_elsewhere();
  }

 private:
  void read(const std::string& key, const auto& parser, auto& value) {
    // NOLINTNEXTLINE(bugprone-optional-value-conversion): only some values are optional.
    if (auto parsed = settings_.parse(key, parser)) value = std::move(*parsed);
  }

  [[noreturn]] void refuse(const std::string& key, std::string_view why) const {
    throw Error{fmt::format("{}: {}", settings_.place(key), why)};
  }

  void leftover(const std::string& key, std::string_view what) {
    if (leftovers_ == Leftovers::refuse) refuse(key, fmt::format("{}; remove it", what));
    settings_.warn(key, fmt::format("{}, so it is ignored", what));
  }

  [[noreturn]] void refuse_childless_root(const std::string& key) const {
    std::vector<std::string> lookalikes;
    for (const auto other : settings_.keys_under("")) {
      const bool as_deep = std::ranges::count(other, '.') == std::ranges::count(key, '.');
      if (as_deep && other != key) lookalikes.emplace_back(other);
    }
    if (const auto misspelt = nearest(key, lookalikes)) {
      refuse(key,
             fmt::format("is not set; if {} is meant for it, mend that name", quote(*misspelt)));
    }
    refuse(key,
           "is not set, so root has no children; give a whole "
           "capacity-scheduler.xml, not a fragment or a site file alone");
  }

  void read_queue(QueueConfig& queue, const QueueConfig* parent) {
    const auto children_key = queue_key(queue.path, "queues");
    const auto names = split_list(settings_.text(children_key).value_or(""));
    if (!parent && names.empty()) refuse_childless_root(children_key);
    if (names.empty()) {
      read_leaf(queue);
    } else {
      read_child_order(queue);
    }
    read(queue_key(queue.path, "state"), parse_state, queue.state);
    read(queue_key(queue.path, "priority"), parse_int, queue.priority);
    queue.preemptible =
        !settings_.flag(queue_key(queue.path, "disable_preemption"), !queue.preemptible);
    read_acl(queue_key(queue.path, "acl_submit_applications"), queue.submit_acl);
    read_acl(queue_key(queue.path, "acl_administer_queue"), queue.administer_acl);
    read_labels(queue, parent);
    read_partitions(queue, names.empty());
    read_maximum_allocation(queue);
    read_user_weights(queue);

    for (const auto& name : names) {
      auto child = default_child(queue, name, Rules::yarn);
      at_place([&] { return settings_.place(children_key); }, [&] { budget_.admit(child); });
      if (!paths_.insert(child.path).second) {
        refuse(children_key, fmt::format("lists {} twice; list it once", quote(name)));
      }
      read_queue(child, &queue);
      queue.children.push_back(std::move(child));
    }
  }

  std::string ordering_policy(const std::string& key) {
    return to_lower(trim(settings_.text(key).value_or("")));
  }

  void read_child_order(QueueConfig& queue) {
    const auto key = queue_key(queue.path, "ordering-policy");
    const auto word = ordering_policy(key);
    if (word == "utilization") {
      queue.child_order = ChildOrder::utilization;
    } else if (word == "priority-utilization") {
      queue.child_order = ChildOrder::priority_utilization;
    } else if (application_order(word)) {
      leftover(key,
               fmt::format("{} orders a leaf's applications, and this is a parent", quote(word)));
    } else if (!word.empty()) {
      refuse(key, fmt::format("{} is not a parent's policy; write utilization or "
                              "priority-utilization",
                              quote(word)));
    }
  }

  void read_application_order(QueueConfig& leaf) {
    const auto key = queue_key(leaf.path, "ordering-policy");
    const auto word = ordering_policy(key);
    if (const auto order = application_order(word)) {
      leaf.application_order = *order;
    } else if (word == "fifo-with-partitions" || word == "fifo-for-pending-apps") {
      settings_.warn(key, fmt::format("{} is not honoured, and counts as fifo", quote(word)));
    } else if (word == "utilization" || word == "priority-utilization") {
      leftover(key, fmt::format("{} orders a parent's children, and this is a leaf", quote(word)));
    } else if (!word.empty()) {
      refuse(key, fmt::format("{} is not a leaf's policy; write fifo or fair", quote(word)));
    }
    const bool weighted = settings_.flag(
        queue_key(leaf.path, "ordering-policy.fair.enable-size-based-weight"), false);
    if (weighted && leaf.application_order == ApplicationOrder::fair) {
      leaf.application_order = ApplicationOrder::fair_size_weighted;
    }
  }

  void read_leaf(QueueConfig& leaf) {
    const auto& path = leaf.path;
    read_application_order(leaf);
    read(queue_key(path, "minimum-user-limit-percent"), parse_single, leaf.minimum_user_percent);
    read(queue_key(path, "user-limit-factor"), parse_single, leaf.user_limit_factor);
    read(queue_key(path, "default-application-priority"), parse_int, leaf.default_priority);
    const auto most = settings_.parse(queue_key(path, "maximum-applications"), parse_int);
    if (most >= 0) leaf.maximum_applications = *most;
  }

  void read_acl(const std::string& key, Acl& acl) {
    const auto text = settings_.text(key);
    if (text) acl = parse_acl(*text);
    if (!text && acl.everyone && settings_.find(key)) {
      settings_.warn(key, "an empty value leaves it at *; for nobody, write one space");
    }
    const auto has_space = [](std::string_view name) {
      return name.find(' ') != std::string_view::npos;
    };
    const bool padded = text && text->find_first_of("\n\t") < text->find(' ');
    if (std::ranges::any_of(acl.groups, has_space) || (padded && !acl.groups.empty())) {
      settings_.warn(key,
                     "all that follows the first space is groups, as in YARN; write "
                     "USER,USER GROUP,GROUP with no other space");
    }
  }

  void read_labels(QueueConfig& queue, const QueueConfig* parent) {
    const auto key = queue_key(queue.path, "accessible-node-labels");
    if (const auto text = settings_.text(key)) {
      const auto labels = split_list(*text);
      const bool any = std::ranges::count(labels, "*") != 0;
      if (parent) {
        queue.any_label = any;
        queue.accessible_labels.clear();
        if (!any) queue.accessible_labels.insert(labels.begin(), labels.end());
      } else if (!any) {
        settings_.warn(key, "ignored, since root may use every label");
      }
    }
    const auto label = settings_.text(queue_key(queue.path, "default-node-label-expression"));
    if (label) {
      queue.default_label = trim(*label);
    } else if (parent) {
      queue.default_label = inherited_label(*parent, queue);
    }
  }

  void read_partitions(QueueConfig& queue, bool leaf) {
    read_partition(queue, "", leaf);
    const auto scope = queue_key(queue.path, "accessible-node-labels") + ".";
    for (const auto rest : settings_.keys_under(scope)) {
      const auto key = scope + std::string{rest};
      const std::string label{rest.substr(0, rest.find('.'))};
      if (label.empty() || label == rest || is_unset_by_minus_one(key)) continue;
      if (queue.partitions.try_emplace(label, default_partition(queue, Rules::yarn)).second) {
        read_partition(queue, label, leaf);
      }
    }
    for (const auto rest : settings_.keys_under(scope)) {
      const auto key = scope + std::string{rest};
      if (is_unset_by_minus_one(key)) leftover(key, "-1 is an old way to leave a label unset");
    }
  }

  bool is_unset_by_minus_one(const std::string& label_key) {
    if (!label_key.ends_with(".capacity") && !label_key.ends_with(".maximum-capacity"))
      return false;
    const auto text = settings_.text(label_key).value_or("");
    return trim(text) == "-1" || trim(text) == "-1.0";
  }

  void read_partition(QueueConfig& queue, const std::string& label, bool leaf) {
    auto& partition = queue.partitions.at(label);
    const auto read_claim = [&](const std::string& key, const auto& parser, auto& claim) {
      if (!label.empty() && is_unset_by_minus_one(key)) return;
      read(key, [&](std::string_view text) { return parser(text, units_); }, claim);
    };
    const auto capacity_key = label_key(queue.path, label, "capacity");
    read_claim(capacity_key, parse_capacity, partition.capacity);
    read_claim(label_key(queue.path, label, "maximum-capacity"), parse_maximum, partition.maximum);
    if (partition.maximum == Maximum{Percent{-1}}) partition.maximum = Percent{100};
    if (leaf) {
      read(label_key(queue.path, label, "maximum-am-resource-percent"), parse_single,
           partition.master_fraction);
    }
    if (std::holds_alternative<PortionsByKind>(partition.capacity) && !config_.mixed_capacities &&
        leftovers_ == Leftovers::warn) {
      config_.mixed_capacities = true;
      settings_.warn(capacity_key, fmt::format("is a mixed capacity, so {} counts as false",
                                               scheduler_key("legacy-queue-mode.enabled")));
    }
  }

  void read_maximum_allocation(QueueConfig& queue) {
    const auto whole_key = queue_key(queue.path, "maximum-allocation");
    const bool whole = !trim(settings_.text(whole_key).value_or("")).empty();
    if (whole) {
      read(
          whole_key, [&](std::string_view text) { return parse_allocation(text, units_); },
          queue.maximum_allocation);
    }
    const auto read_kind = [&](Listed<queue_keys> name, const char* kind) {
      const auto key = queue_key(queue.path, name);
      const auto amount = settings_.parse(key, parse_int).value_or(-1);
      if (amount == -1) return;
      if (amount < 0) refuse(key, "must be 0 or more, or -1 for its parent's");
      if (whole) {
        settings_.warn(key, "ignored, since the queue has a maximum-allocation");
      } else {
        queue.maximum_allocation[kind] = amount;
      }
    };
    read_kind("maximum-allocation-mb", kind::memory);
    read_kind("maximum-allocation-vcores", kind::cpus);
  }

  void read_user_weights(QueueConfig& queue) {
    constexpr std::string_view suffix = ".weight";
    const auto scope = queue_key(queue.path, "user-settings") + ".";
    for (const auto rest : settings_.keys_under(scope)) {
      if (!rest.ends_with(suffix)) continue;
      if (const auto weight = settings_.parse(scope + std::string{rest}, parse_single)) {
        queue.user_weights[std::string{rest.substr(0, rest.size() - suffix.size())}] = *weight;
      }
    }
  }

  void read_stopped_elsewhere() {
    constexpr std::string_view suffix = ".state";
    for (const auto rest : settings_.keys_under(std::string{prefix} + "root.")) {
      if (!rest.ends_with(suffix)) continue;
      auto path = "root." + std::string{rest.substr(0, rest.size() - suffix.size())};
      const auto key = queue_key(path, "state");
      const auto& value = settings_.find(key)->value;
      if (paths_.contains(path) || to_lower(trim(value.value_or(""))) != "stopped") continue;
      settings_.text(key);
      settings_.warn(key, fmt::format("there is no queue {}, so this only lets a reload remove one",
                                      quote(path)));
      config_.stopped_elsewhere.insert(std::move(path));
    }
  }

  HadoopSettings& settings_;
  const Units& units_;
  Leftovers leftovers_;
  Config& config_;
  TreeBudget budget_;
  std::set<std::string> paths_;
};

}  // namespace

void read_queues(HadoopSettings& settings, const Units& units, Leftovers leftovers,
                 Config& config) {
  QueueReader{settings, units, leftovers, config}.read_tree();
}

}  // namespace heddle::config::yarn
