#include "tests/runtime/gateways/yarn/gateway.hpp"

#include <csignal>

#include <pwd.h>

#include "runtime/base/net/socket.hpp"

namespace heddle::testing {

pb::LaunchContext running(const std::string& command) {
  pb::LaunchContext context;
  context.add_command(command);
  return context;
}

pb::LaunchContext::File file_at(const std::string& path, const std::string& link,
                                pb::LaunchContext::Source::Type type) {
  pb::LaunchContext::File file;
  file.set_link(link);
  file.mutable_source()->set_type(type);
  file.mutable_source()->mutable_url()->set_scheme("file");
  file.mutable_source()->mutable_url()->set_path(path);
  return file;
}

pb::ResourceRequest asking(int count, int memory_mb) {
  pb::ResourceRequest request;
  request.set_place("*");
  request.set_count(count);
  request.set_request_id(0);
  request.mutable_size()->set_memory_mb(memory_mb);
  request.mutable_size()->set_cores(1);
  return request;
}

Gateway::Gateway() : address_{"127.0.0.1:" + std::to_string(free_port())} {
  REQUIRE(shell("mkdir -m 777 open && chmod a+x . tmp").code == 0);
  restart_manager();
}

void Gateway::restart_manager(const std::string& options) {
  if (manager_ != nullptr) manager_->stop(SIGKILL);
  manager_ = &start_manager("--yarn " + address_ + ' ' + options);
}

void Gateway::stop_manager() { std::exchange(manager_, nullptr)->stop(SIGTERM); }

Hadoop Gateway::client() const { return {address_, ::getpwuid(::geteuid())->pw_name, ::geteuid()}; }

pb::Submit Gateway::submission(const pb::LaunchContext& master) const {
  pb::Submit submit;
  auto& context = *submit.mutable_context();
  *context.mutable_id() = client().call<pb::NewApplication>("getNewApplication").id();
  *context.mutable_master() = master;
  *context.mutable_size() = asking(1).size();
  return submit;
}

pb::ApplicationReport Gateway::report(const pb::ApplicationId& id) const {
  pb::ApplicationRef named;
  *named.mutable_id() = id;
  return client().call<pb::ApplicationReports>("getApplicationReport", named).reports(0);
}

pb::ApplicationReport Gateway::final_report(const pb::ApplicationId& id) const {
  REQUIRE(eventually([&] { return report(id).final_status() != pb::UNDEFINED; }));
  return report(id);
}

}  // namespace heddle::testing
