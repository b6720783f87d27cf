#pragma once

#include <cstdint>
#include <memory>

#include "runtime/gateways/yarn/formats/call.hpp"
#include "runtime/gateways/yarn/rpc/digest.hpp"

namespace heddle::yarn {

namespace pb {
class RequestHeader;
class Sasl;
}  // namespace pb

/// The server's end of one connection of Hadoop's IPC, from bytes to calls and back.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// Gets the bytes for the peer, and whether they are the last.
  using Outlet = std::function<void(std::string_view bytes, bool last)>;

  Connection(Service& service, std::optional<uid_t> uid, Outlet outlet)
      : service_{service}, outlet_{std::move(outlet)}, caller_{.uid = uid} {}

  /// In pieces of any size.
  void take(std::string_view bytes);
  bool has_greeted() const { return stage_ == Stage::calls; }

 private:
  enum class Stage : std::uint8_t { preamble, sasl, context, calls, closed };

  /// Whether there was enough input for a step.
  bool step(std::string_view& input);
  void on_preamble(std::string_view preamble);
  std::size_t frame_limit() const;
  void on_frame(std::string_view frame);
  void handle(const pb::RequestHeader& header, std::string_view rest);
  void on_sasl(const pb::RequestHeader& header, const pb::Sasl& request);
  void on_call(const pb::RequestHeader& header, std::string_view rest);
  Answer answer_to(const pb::RequestHeader& header);
  void send(const pb::RequestHeader& header, const Message& body);
  void refuse(const pb::RequestHeader& header, const Error& error);

  Service& service_;
  Outlet outlet_;
  Caller caller_;
  Stage stage_ = Stage::preamble;
  std::string input_;
  std::optional<Digest> digest_;
  std::size_t calls_in_flight_ = 0;
};

}  // namespace heddle::yarn
