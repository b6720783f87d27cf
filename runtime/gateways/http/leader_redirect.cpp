#include "runtime/gateways/http/leader_redirect.hpp"

#include <fmt/format.h>

namespace heddle::http {
namespace {

[[noreturn]] void send_on(const LeaderRedirect& signpost, const Request& request) {
  if (!signpost.leader.empty())
    throw Refusal{status::elsewhere, "this manager stands by; ask " + signpost.leader,
                  signpost.leader + request.target.substr(1)};
  throw Refusal{status::unavailable, signpost.trouble.empty()
                                         ? "no manager with --http leads just now"
                                         : "no manager can lead, since " + signpost.trouble};
}

Response serve(const LeaderRedirect& signpost, const Request& request) {
  const auto name = request.path.size() == 1 ? request.path.front() : "";
  if (name == "leader") return leadership(false);
  if (name == "metrics") return {.type = metrics_text, .body = leadership_metric(false)};
  if (name != "healthz") send_on(signpost, request);
  if (signpost.trouble.empty()) return {.type = plain_text, .body = "ok\n"};
  return {status::unavailable, plain_text, "the store cannot be reached\n"};
}

}  // namespace

Server::Service standby_service(const LeaderRedirect& signpost) {
  const auto handler = [&signpost](const Request& request, const Respond& respond) {
    respond(serve(signpost, request));
  };
  return {[handler] { return handler; }, std::bind_front(send_on, std::cref(signpost))};
}

Response leadership(bool leads) {
  return {leads ? status::ok : status::unavailable,
          plain_text,
          leads ? "leads\n" : "stands by\n",
          {{"Access-Control-Allow-Origin", "*"}}};
}

std::string leadership_metric(bool leads) {
  return fmt::format(
      "# HELP heddle_leader 1 for the manager that leads.\n# TYPE heddle_leader "
      "gauge\nheddle_leader {:d}\n",
      leads);
}

}  // namespace heddle::http
