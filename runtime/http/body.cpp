#include "runtime/http/body.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "runtime/http/message.hpp"

namespace heddle::http {
namespace {

/// Builds nothing: a tree of empty lists takes thirty times the memory of its text.
class Gauge final : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(number_integer_t) override { return count(); }
  bool number_unsigned(number_unsigned_t) override { return count(); }
  bool number_float(number_float_t, const string_t&) override { return count(); }
  bool string(string_t&) override { return count(); }
  bool binary(binary_t&) override { return count(); }
  bool key(string_t&) override { return true; }
  bool start_object(std::size_t) override { return enter(); }
  bool start_array(std::size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool parse_error(std::size_t at, const std::string&, const nlohmann::json::exception&) override {
    throw Error{fmt::format("the body is not JSON; look before byte {}", at)};
  }

 private:
  static constexpr std::size_t most_values = 3 * std::size_t{limits::tasks_per_job};

  bool count() {
    if (++values_ <= most_values) return true;
    throw Refusal{status::too_large, fmt::format("a body may have at most {} values", most_values)};
  }

  bool enter() {
    if (++depth_ <= limits::json_depth) return count();
    throw Refusal{status::too_large,
                  fmt::format("a body may nest at most {} deep", limits::json_depth)};
  }

  bool leave() { return depth_-- > 0; }

  std::size_t values_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

nlohmann::json parse_object(std::string_view body) {
  if (trim(body).empty()) return nlohmann::json::object();
  Gauge gauge;
  nlohmann::json::sax_parse(body, &gauge);
  auto object = nlohmann::json::parse(body);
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
