#pragma once

#include <map>

#include "protocol/yarn/client.pb.h"
#include "runtime/gateways/yarn/manager/context.hpp"

namespace heddle::yarn {

/// Serves spark-submit and Hadoop's commands.
class ClientService {
 public:
  explicit ClientService(Context& context) : context_{context} {}

  void serve(const Call& call);

 private:
  void new_application(const Call& call);
  void submit(const Call& call);
  void submit_as(const Identity& user, const pb::Submit::Context& submission, const Answer& answer);
  void kill(const Call& call);

  void report_application(const Call& call);
  void list_applications(const Call& call);
  void report_attempt(const Call& call);
  void list_attempts(const Call& call);
  void report_container(const Call& call);
  void list_containers(const Call& call);
  pb::ApplicationReports applications(const pb::ApplicationFilter& filter) const;
  pb::ContainerReport describe(const JobRecord& job, const AttemptRecord& task) const;

  void list_nodes(const Call& call);
  void count_nodes(const Call& call);
  void list_labels(const Call& call);
  void list_resource_types(const Call& call);
  void report_queue(const Call& call);

  const JobRecord& application(const pb::ApplicationId& id) const {
    return context_.application(id, java::no_application);
  }

  Context& context_;
  std::int64_t started_ms_ = stored::calendar_ms();  ///< In every id that it gives out.
  std::int32_t last_number_ = 0;
  std::map<std::string, std::string> arriving_;  ///< The user of each submission under way.
};

}  // namespace heddle::yarn
