#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/error.hpp"

namespace heddle::http {

namespace status {
inline constexpr unsigned ok = 200;
inline constexpr unsigned created = 201;
inline constexpr unsigned no_content = 204;
inline constexpr unsigned bad_request = 400;
inline constexpr unsigned unauthorized = 401;
inline constexpr unsigned forbidden = 403;
inline constexpr unsigned not_found = 404;
inline constexpr unsigned method_not_allowed = 405;
inline constexpr unsigned conflict = 409;
inline constexpr unsigned too_large = 413;
inline constexpr unsigned unavailable = 503;
}  // namespace status

using Query = std::map<std::string, std::string, std::less<>>;

struct Request {
  std::string method;
  std::vector<std::string> path;  ///< Its segments, decoded.
  Query query;
  std::string token;  ///< The bearer's.
  std::string body;
};

struct Response {
  unsigned status = status::ok;
  std::string_view type = "application/json";
  std::string body;
  std::map<std::string, std::string> headers;
};

using Respond = std::function<void(Response)>;

/// Ends a request with this status. Any other `Error` is the request's own fault.
class Refusal : public Error {
 public:
  Refusal(unsigned status, const std::string& message) : Error{message}, status_{status} {}
  unsigned status() const { return status_; }

 private:
  unsigned status_;
};

Response response_to(const Error& fault);

/// Sets the path and the query from a target such as "/jobs?all=true". Throws `Error`.
void read_target(Request& request, std::string_view target);
/// "?all=true&before=7".
std::string to_target(const Query& query);

}  // namespace heddle::http
