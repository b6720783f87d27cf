#include "runtime/gateways/http/body.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/gateways/http/message.hpp"

namespace heddle::http {
namespace {

/// Builds nothing: a tree of empty lists takes thirty times the memory of its text.
class SizeCheck final : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(number_integer_t) override { return count(); }
  bool number_unsigned(number_unsigned_t) override { return count(); }
  bool number_float(number_float_t, const string_t&) override { return count(); }
  bool string(string_t&) override { return count(); }
  bool binary(binary_t&) override { return count(); }
  bool key(string_t& key) override {
    auto& object = levels_.back();
    object.key = key.substr(0, limits::name_bytes);
    return true;
  }
  bool start_object(std::size_t) override { return enter(); }
  bool start_array(std::size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool parse_error(std::size_t at, const std::string&, const nlohmann::json::exception&) override {
    throw Error{fmt::format("the body is not JSON; look before byte {}", at)};
  }

 private:
  static constexpr std::size_t most_values = 3 * std::size_t{limits::tasks_per_job};

  /// A list or an object that is open.
  struct Level {
    std::size_t items = 0;
    std::size_t most_items = limits::tasks_per_job;
    std::string key;  ///< The latest, in an object.
  };

  static bool lists_hosts(const std::string& key) {
    return key == "hosts" || key == "prefer" || key == "require" || key == "avoid";
  }

  bool count() {
    if (++values_ > most_values) {
      throw Refusal{status::too_large,
                    fmt::format("a body may have at most {} values", most_values)};
    }
    if (levels_.empty() || ++levels_.back().items <= levels_.back().most_items) return true;
    const auto key = levels_.size() > 1 ? levels_[levels_.size() - 2].key : "";
    throw Refusal{status::too_large, fmt::format("{} may have at most {} items; split the job",
                                                 key.empty() ? "a list or an object" : quote(key),
                                                 levels_.back().most_items)};
  }

  bool enter() {
    if (levels_.size() == limits::json_depth) {
      throw Refusal{status::too_large,
                    fmt::format("a body may nest at most {} deep", limits::json_depth)};
    }
    count();
    const bool has_hosts = !levels_.empty() && lists_hosts(levels_.back().key);
    levels_.push_back({.most_items = has_hosts ? limits::hosts_per_job : limits::tasks_per_job});
    return true;
  }

  bool leave() {
    levels_.pop_back();
    return true;
  }

  std::size_t values_ = 0;
  std::vector<Level> levels_;
};

/// Builds the tree with each decimal as its text, since 3.10 must not reach a program as 3.1.
class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  explicit TreeBuilder(nlohmann::json& root) : slot_{&root} {}

  bool null() override { return put(nullptr); }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(number_integer_t value) override { return put(value); }
  bool number_unsigned(number_unsigned_t value) override { return put(value); }
  bool number_float(number_float_t, const string_t& text) override { return put(text); }
  bool string(string_t& text) override { return put(std::move(text)); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return enter(nlohmann::json::object()); }
  bool start_array(std::size_t) override { return enter(nlohmann::json::array()); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& key) override {
    slot_ = &(*open_.back())[key];
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) override {
    return false;  // `SizeCheck` has read the same text.
  }

 private:
  bool put(nlohmann::json value) {
    if (!open_.empty() && open_.back()->is_array()) slot_ = &open_.back()->emplace_back();
    *slot_ = std::move(value);
    return true;
  }

  bool enter(nlohmann::json empty) {
    put(std::move(empty));
    open_.push_back(slot_);
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  nlohmann::json* slot_;
  std::vector<nlohmann::json*> open_;
};

}  // namespace

nlohmann::json parse_object(std::string_view body) {
  if (trim(body).empty()) return nlohmann::json::object();
  SizeCheck size_check;
  nlohmann::json::sax_parse(body, &size_check);
  nlohmann::json object;
  TreeBuilder builder{object};
  nlohmann::json::sax_parse(body, &builder);
  if (!object.is_object()) throw Error{"the body must be a JSON object"};
  return object;
}

void check_known(std::string_view what, const std::string& name,
                 std::span<const std::string> known) {
  if (std::ranges::find(known, name) != known.end()) return;
  const auto meant = nearest(name, known);
  throw Error{fmt::format(
      "{} is no {} here; {}", quote(name), what,
      meant ? fmt::format("did you mean {}?", quote(*meant)) : "/openapi.json lists them")};
}

std::string text_of(const nlohmann::json& value) {
  if (value.is_number() || value.is_boolean()) return value.dump();
  if (!value.is_string()) throw Error{"give a single number or string"};
  return value;
}

std::vector<std::string> texts_of(const nlohmann::json& value) {
  if (!value.is_array()) return {text_of(value)};
  std::vector<std::string> texts;
  std::ranges::transform(value, std::back_inserter(texts), text_of);
  return texts;
}

}  // namespace heddle::http
