#include "runtime/manager/election/channel.hpp"

#include <mutex>

#include <fmt/core.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <openssl/ssl.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/tls.hpp"

namespace heddle::etcd {
namespace {

std::shared_ptr<grpc::Channel> open_channel(
    const Address& member, const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // `Client` decides when to try again, so a new channel must not share an old one's back-off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel("dns:///" + to_string(member), credentials, arguments);
}

/// gRPC tells these causes apart only in words.
Error failure_of(const grpc::Status& status) {
  const auto words = status.error_message();
  for (const auto* sign : {"certificate verify failed", "Peer name "}) {
    if (const auto at = words.find(sign); at != std::string::npos)
      return Error{
          fmt::format("its certificate is not trusted: {}; name its authority with ?ca=FILE",
                      words.substr(at))};
  }
  std::string cause{trim(words.substr(words.rfind(':') + 1))};
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) cause = "no answer in time";
  if (cause == "Socket closed" || cause == "Endpoint read failed")
    cause = "it closed the connection, as it does if it wants TLS or a client's certificate";
  return Error{cause, Error::Kind::unreachable};
}

}  // namespace

std::shared_ptr<grpc::ChannelCredentials> credentials_for(const Target& target) {
  static std::once_flag started;
  std::call_once(started, [] {
    grpc_init();  // For good, or its threads would end with each last channel.
    gpr_set_log_function([](gpr_log_func_args*) {});  // Each failure is also a call's status.
  });
  if (!target.uses_tls) return grpc::InsecureChannelCredentials();

  // gRPC would take a bad file for a member that cannot be reached, so OpenSSL tries each first.
  const auto trial = tls::make_context();
  const auto pem_in = [](const std::string& file, int tried) {
    if (tried == 1) return read_file(file, limits::config_file_bytes);
    throw Error{fmt::format("cannot use {} for etcd's TLS ({})", quote(file), tls::take_error())};
  };
  grpc::SslCredentialsOptions pem;
  const char* const usual = std::getenv(X509_get_default_cert_file_env());
  if (const auto ca = target.ca_file.empty() && usual != nullptr ? usual : target.ca_file;
      !ca.empty())
    pem.pem_root_certs = pem_in(ca, SSL_CTX_load_verify_file(trial.get(), ca.c_str()));
  if (const auto& key = target.key_file; !key.empty()) {
    const auto& chain = target.certificate_file;
    pem.pem_cert_chain =
        pem_in(chain, SSL_CTX_use_certificate_chain_file(trial.get(), chain.c_str()));
    pem.pem_private_key =
        pem_in(key, SSL_CTX_use_PrivateKey_file(trial.get(), key.c_str(), SSL_FILETYPE_PEM));
  }
  return grpc::SslCredentials(pem);
}

Channel::Channel(const Address& member,
                 const std::shared_ptr<grpc::ChannelCredentials>& credentials)
    : stub_{open_channel(member, credentials)} {}

Channel::Reply Channel::call(const std::string& method, const std::string& message,
                             const std::string& token, Deadline deadline) {
  grpc::ClientContext context;
  context.set_deadline(deadline);
  context.AddMetadata("hasleader", "true");  // A member that has no leader then says so at once.
  if (!token.empty()) context.AddMetadata("token", token);

  const grpc::Slice request{message};
  const auto call =
      stub_.PrepareUnaryCall(&context, method, grpc::ByteBuffer{&request, 1}, &completions_);
  grpc::ByteBuffer response;
  grpc::Status status;
  call->StartCall();
  call->Finish(&response, &status, this);
  void* tag = nullptr;
  bool is_done = false;
  completions_.Next(&tag, &is_done);

  const auto code = status.error_code();
  const bool is_unanswered = code == grpc::UNAVAILABLE || code == grpc::DEADLINE_EXCEEDED;
  if (is_unanswered && !status.error_message().starts_with("etcdserver:")) throw failure_of(status);
  grpc::Slice whole;
  if (!response.DumpToSingleSlice(&whole).ok()) return {code, status.error_message()};
  return {code, status.error_message(), {whole.begin(), whole.end()}};
}

}  // namespace heddle::etcd
