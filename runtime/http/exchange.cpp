#include "runtime/http/exchange.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "runtime/forms/values.hpp"

namespace heddle::http {
namespace {

constexpr std::int64_t usual_page_items = 100;

auto read_parameter(std::string_view name, const std::string& value, auto read) try {
  return read(value);
} catch (const Error& fault) {
  throw Error{fmt::format("{}: {}", name, fault.what())};
}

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

std::optional<std::string> Exchange::text(std::string_view name) const {
  const auto found = request_.query.find(name);
  if (found == request_.query.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

std::optional<std::int64_t> Exchange::whole(std::string_view name, std::int64_t least,
                                            std::int64_t most) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  return read_parameter(name, *value,
                        [&](const auto& given) { return parse_whole(given, least, most); });
}

bool Exchange::flag(std::string_view name) const {
  const auto value = text(name).value_or("0");
  return value == "1" || (value != "0" && read_parameter(name, value, parse_switch));
}

std::size_t Exchange::limit() const {
  return whole("limit", 1, limits::page_items).value_or(usual_page_items);
}

std::chrono::seconds Exchange::patience() const {
  return std::chrono::seconds{whole("wait", 0, limits::patience.count()).value_or(0)};
}

nlohmann::json Exchange::object() const {
  if (trim(request_.body).empty()) return nlohmann::json::object();
  Gauge gauge;
  nlohmann::json::sax_parse(request_.body, &gauge);
  auto body = nlohmann::json::parse(request_.body);
  if (!body.is_object()) throw Error{"the body must be a JSON object"};
  return body;
}

nlohmann::json Exchange::object(const std::vector<std::string>& keys) const {
  auto body = object();
  for (const auto& item : body.items()) check_known("key", item.key(), keys);
  return body;
}

void Exchange::answer(Response response) {
  deadline_ = {};
  if (const auto respond = std::exchange(respond_, {})) respond(std::move(response));
}

void Exchange::answer_page(std::string items, std::size_t total,
                           std::optional<std::pair<std::string, std::uint64_t>> next) {
  Response response{.body = std::move(items),
                    .headers = {{"X-Total-Count", std::to_string(total)}}};
  if (next) {
    auto query = request_.query;
    query[next->first] = std::to_string(next->second);
    response.headers["Link"] = fmt::format(R"(<{}>; rel="next")", to_target(query));
  }
  answer(std::move(response));
}

void Exchange::order(wire::Body deed) {
  ask<wire::Done>(std::move(deed),
                  [](Exchange& self, wire::Done) { self.answer({.status = status::no_content}); });
}

void Exchange::failing_that(Loop& loop, std::function<void(Exchange&)> step) {
  // What it awaits owns the exchange, and goes with the connection.
  deadline_ = loop.after(patience(), [this, step = std::move(step)] { later(step)(); });
}

void Exchange::throw_if_refusal(const wire::Body& body) {
  if (const auto* failure = std::get_if<wire::Failure>(&body))
    throw Refusal{failure->forbidden ? status::forbidden : status::conflict, failure->message};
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
