#include "runtime/gateways/http/submission.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "protocol/model/task_context.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/spark/settings.hpp"
#include "runtime/gateways/http/body.hpp"

namespace heddle::http {
namespace {

using Value = nlohmann::json;
using Shape = JobOption::Shape;

constexpr const char* plain_path = "/usr/local/bin:/usr/bin:/bin";

const JobOption& option_for(const std::string& key) {
  std::vector<std::string> keys{"command"};
  for (const auto& option : job_options()) keys.push_back(as_key(option.name));
  check_known("key", key, keys);
  return job_options()[std::ranges::find(keys, key) - keys.begin() - 1];
}

std::vector<std::string> values_of(const Value& value, const JobOption& option) {
  if (option.shape == Shape::pairs && value.is_object()) {
    std::vector<std::string> pairs;
    for (const auto& item : value.items())
      pairs.push_back(item.key() + '=' + text_of(item.value()));
    return pairs;
  }
  if (option.shape == Shape::pairs || option.shape == Shape::list) return texts_of(value);

  auto text = text_of(value);
  if (option.shape == Shape::path ? !text.starts_with('/')
                                  : option.name == "image" && text.starts_with('.'))
    throw Error{"give an absolute path"};
  return {std::move(text)};
}

Shard shard_of(const Value& item) {
  if (!item.is_object()) return {text_of(item)};
  for (const auto& part : item.items()) check_known("key", part.key(), {{"argument", "hosts"}});
  if (!item.contains("argument")) throw Error{"an item has no argument"};
  Shard shard{text_of(item["argument"])};
  if (item.contains("hosts")) shard.hosts = texts_of(item["hosts"]);
  return shard;
}

std::vector<Shard> shards_of(const Value& items) {
  if (!items.is_array() || items.empty()) throw Error{"give a list, with an item for each task"};
  std::vector<Shard> shards;
  std::ranges::transform(items, std::back_inserter(shards), shard_of);
  return shards;
}

spark::Settings spark_settings_of(const Value& object) {
  if (!object.is_object()) throw Error{"give the settings themselves, as an object"};
  spark::Properties properties;
  for (const auto& item : object.items()) properties[item.key()] = text_of(item.value());
  return {std::move(properties), "the request"};
}

void read_key(const std::string& key, const Value& value, JobDraft& draft, JobSettings& settings) {
  if (key == "command") {
    if (!value.is_array())
      throw Error{R"(no shell will split this; give a list, such as ["python", "train.py"])"};
    settings.command = texts_of(value);
  } else if (key == "each") {
    draft.spec.each = shards_of(value);
  } else if (key == "spark_conf") {
    auto spark = spark_settings_of(value);
    shape_as_executors(draft, spark);
  } else if (const auto& option = option_for(key); !value.is_structured() || !value.empty()) {
    settings.values[option.name] = values_of(value, option);
  }
}

}  // namespace

std::string as_key(std::string_view name) {
  auto key = to_lower(name);
  std::ranges::replace(key, '-', '_');
  return key;
}

JobDraft read_submission(const Value& body) {
  JobDraft draft;
  JobSettings settings{.key_prefix = ""};
  for (const auto& item : body.items()) {
    try {
      if (!item.value().is_null()) read_key(as_key(item.key()), item.value(), draft, settings);
    } catch (const Error& fault) {
      throw Error{fmt::format("{}: {}", quote(item.key()), fault.what())};
    }
  }
  if (settings.command.empty())
    throw Error{R"(there is no command; add one, such as "command": ["hostname"])"};
  if (!draft.spec.each.empty() && settings.values.contains("tasks"))
    throw Error{"'each' already makes a task of every item; leave 'tasks' out"};

  draft.spec.cwd = "/";
  draft.spec.env["PATH"] = plain_path;
  apply_settings(draft, settings);
  for (const std::string name : {"HOME", "LOGNAME", "USER"}) {
    if (!draft.spec.env.contains(name)) draft.spec.env[from_node_variable] += name + ',';
  }
  return draft;
}

}  // namespace heddle::http
