#include "protocol/wire/wire.hpp"

#include <heddle.capnp.h>

#include "protocol/wire/codec.hpp"
#include "protocol/wire/described.hpp"

namespace heddle::wire {

BOOST_DESCRIBE_STRUCT(Envelope, (), (call, body))
BOOST_DESCRIBE_STRUCT(Hello, (), (version, token, login))
BOOST_DESCRIBE_STRUCT(Done, (), ())
BOOST_DESCRIBE_STRUCT(Failure, (), (message, forbidden, cause))

BOOST_DESCRIBE_STRUCT(Submit, (), (spec, attach))
BOOST_DESCRIBE_STRUCT(Submitted, (), (job))
BOOST_DESCRIBE_STRUCT(Show, (), (job, first_task, outline))
BOOST_DESCRIBE_STRUCT(ListJobs, (), (all))
BOOST_DESCRIBE_STRUCT(JobList, (), (jobs))
BOOST_DESCRIBE_STRUCT(Cancel, (), (job))
BOOST_DESCRIBE_STRUCT(Why, (), (job))
BOOST_DESCRIBE_STRUCT(Reasons, (), (reasons))
BOOST_DESCRIBE_STRUCT(Await, (), (job))
BOOST_DESCRIBE_STRUCT(Watch, (), (job, cursor, patience, attach))
BOOST_DESCRIBE_STRUCT(Progress, (), (job, changed, cursor, more))
BOOST_DESCRIBE_STRUCT(ReadOutput, (), (node, key, from, patience, attached, file))
BOOST_DESCRIBE_STRUCT(Output, (), (out, err, complete, written, skipped, files))
BOOST_DESCRIBE_STRUCT(Attached, (), (epoch, job))

BOOST_DESCRIBE_STRUCT(Survey, (), ())
BOOST_DESCRIBE_STRUCT(ClusterStatus, (), (nodes, queues, devices, yarn_address, web_address))
BOOST_DESCRIBE_STRUCT(Drain, (), (node, reason))
BOOST_DESCRIBE_STRUCT(Resume, (), (node))
BOOST_DESCRIBE_STRUCT(Forget, (), (node))
BOOST_DESCRIBE_STRUCT(Reload, (), ())
BOOST_DESCRIBE_STRUCT(Reloaded, (), (warnings))
BOOST_DESCRIBE_STRUCT(CreateToken, (), (user, role))
BOOST_DESCRIBE_STRUCT(ListTokens, (), ())
BOOST_DESCRIBE_STRUCT(TokenList, (), (tokens))
BOOST_DESCRIBE_STRUCT(RevokeToken, (), (id))

BOOST_DESCRIBE_STRUCT(DeviceAdvice, (), (type, choices))
BOOST_DESCRIBE_STRUCT(Join, (), (node, instance, attempts, home, sent, trouble))
BOOST_DESCRIBE_STRUCT(YarnTerms, (), (key, host, open, fetch))
BOOST_DESCRIBE_STRUCT(Joined, (), (heartbeat_period, yarn))
BOOST_DESCRIBE_STRUCT(Heartbeat, (), (sent, trouble))
BOOST_DESCRIBE_STRUCT(Renewal, (), (sent))
BOOST_DESCRIBE_STRUCT(Stop, (), (key))
BOOST_DESCRIBE_STRUCT(Ended, (), (key, outcome))
BOOST_DESCRIBE_STRUCT(Acknowledge, (), (key))
BOOST_DESCRIBE_STRUCT(FindPort, (), (key))
BOOST_DESCRIBE_STRUCT(FreePort, (), (key, port))
BOOST_DESCRIBE_STRUCT(ContainerPort, (), (port))
BOOST_DESCRIBE_STRUCT(StartContainer, (), (ticket, application, task, context))
BOOST_DESCRIBE_STRUCT(ContainerStarted, (), (ticket, refusal))
BOOST_DESCRIBE_STRUCT(CancelTasks, (), (job, tasks))
BOOST_DESCRIBE_STRUCT(RetryTasks, (), (job, which, script))
BOOST_DESCRIBE_STRUCT(Retried, (), (tasks, new_script))
BOOST_DESCRIBE_STRUCT(Hold, (), (job, held))
BOOST_DESCRIBE_STRUCT(Revise, (), (job, revision))
BOOST_DESCRIBE_STRUCT(ReportUsage, (), (first_day, last_day))
BOOST_DESCRIBE_STRUCT(UsageReport, (), (usage))
BOOST_DESCRIBE_STRUCT(LoggedIn, (), (token, address, fingerprint, managers))
BOOST_DESCRIBE_STRUCT(Directory, (), (managers, leads, epoch, realm, trouble))

Frame encode(const Envelope& envelope) { return codec::encode<schema::Envelope>(envelope); }

Envelope decode(const Frame& frame) { return codec::decode<schema::Envelope, Envelope>(frame); }

std::optional<Directory> directory_in(const Frame& frame) {
  bool is_one = false;
  codec::parse_frame(frame, capnp::Schema::from<schema::Envelope>(),
                     [&](capnp::DynamicStruct::Reader root) {
                       is_one = root.as<schema::Envelope>().getBody().isDirectory();
                     });
  return is_one ? std::optional{std::get<Directory>(decode(frame).body)} : std::nullopt;
}

}  // namespace heddle::wire
