#include "runtime/gateways/http/message.hpp"

#include <boost/url/src.hpp>
#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/client/forms/json_reports.hpp"

namespace heddle::http {

Response response_to(const Error& fault) {
  const auto* refusal = dynamic_cast<const Refusal*>(&fault);
  Response response{.status = refusal ? refusal->status() : status::bad_request,
                    .body = as_json(fault, Audience::http)};
  if (response.status == status::elsewhere) response.headers["Location"] = refusal->location();
  if (response.status == status::unauthorized) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

void read_target(Request& request, std::string_view target) {
  const auto url = boost::urls::parse_origin_form(target);
  if (!url) throw Error{fmt::format("{} is not a URL's path; percent-encode it", quote(target))};
  request.target = target;
  for (auto segment : url->segments()) {
    if (!segment.empty()) request.path.push_back(std::move(segment));
  }
  for (const auto& parameter : url->encoded_params()) {
    if (parameter.key.empty()) continue;
    const auto name = parameter.key.decode();
    boost::urls::encoding_opts as_in_a_form;
    as_in_a_form.space_as_plus = true;
    const auto value = parameter.has_value ? parameter.value.decode(as_in_a_form) : "true";
    if (!request.query.emplace(name, value).second)
      throw Error{fmt::format("{} is given twice; keep one", quote(name))};
  }
}

std::string to_target(const Query& query) {
  const auto encode = [](const std::string& text) {
    return boost::urls::encode(text, boost::urls::unreserved_chars);
  };
  std::string target;
  for (const auto& [name, value] : query) {
    target += fmt::format("{}{}={}", target.empty() ? '?' : '&', encode(name), encode(value));
  }
  return target;
}

}  // namespace heddle::http
