#include "runtime/manager/election/channel.hpp"

#include <utility>

#include <boost/endian/conversion.hpp>
#include <nghttp2/nghttp2.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

// nghttp2 speaks HTTP/2. What gRPC adds is a prefix to each message, and a status in the trailers.
namespace heddle::etcd {
namespace {

constexpr std::size_t prefix_bytes = 5;
constexpr std::int32_t window_bytes = 16 * limits::mib;

std::string with_prefix(const std::string& message) {
  std::array<unsigned char, prefix_bytes> prefix{};
  boost::endian::store_big_u32(&prefix[1], static_cast<std::uint32_t>(message.size()));
  return std::string{prefix.begin(), prefix.end()} + message;
}

nghttp2_nv header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::string_view text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

ssize_t checked(ssize_t result) {
  if (result >= 0) return result;
  throw Error{std::string{"this is not gRPC: "} + nghttp2_strerror(static_cast<int>(result)),
              Error::Kind::unreachable};
}

}  // namespace

struct Channel::Events {
  static Channel& of(void* channel) { return *static_cast<Channel*>(channel); }

  static ssize_t on_room(nghttp2_session*, std::int32_t, std::uint8_t* into, std::size_t room,
                         std::uint32_t* flags, nghttp2_data_source*, void* channel) {
    auto& unsent = of(channel).unsent_;
    const auto size = unsent.copy(reinterpret_cast<char*>(into), room);
    unsent.remove_prefix(size);
    if (unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int on_header(nghttp2_session*, const nghttp2_frame*, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t size,
                       std::uint8_t, void* channel) {
    auto& reply = of(channel).reply_;
    if (text(name, name_size) == "grpc-message") reply.complaint = text(value, size);
    const auto number = to_number<std::uint8_t>(text(value, size));
    if (text(name, name_size) == "grpc-status" && number) reply.code = Code{*number};
    return 0;
  }

  static int on_data(nghttp2_session*, std::uint8_t, std::int32_t, const std::uint8_t* bytes,
                     std::size_t size, void* channel) {
    of(channel).reply_.message += text(bytes, size);
    return 0;
  }

  static int on_close(nghttp2_session*, std::int32_t, std::uint32_t, void* channel) {
    of(channel).has_ended_ = true;
    return 0;
  }
};

Channel::Channel(const Address& member, SSL_CTX* tls, Deadline deadline)
    : authority_{to_string(member)}, uses_tls_{tls != nullptr}, socket_{member, tls, deadline} {
  nghttp2_session_callbacks* callbacks = nullptr;
  checked(nghttp2_session_callbacks_new(&callbacks));
  const std::shared_ptr<nghttp2_session_callbacks> owner{callbacks, nghttp2_session_callbacks_del};
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Events::on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Events::on_data);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Events::on_close);

  nghttp2_session* session = nullptr;
  checked(nghttp2_session_client_new(&session, callbacks, this));
  session_.reset(session, nghttp2_session_del);
  const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window_bytes};
  checked(nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &window, 1));
  checked(nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, window_bytes));
}

Channel::Reply Channel::call(const std::string& method, const std::string& message,
                             const std::string& token, Deadline deadline) {
  const auto body = with_prefix(message);
  unsent_ = body;
  has_ended_ = false;
  std::vector headers{header(":method", "POST"), header(":scheme", uses_tls_ ? "https" : "http"),
                      header(":path", method), header(":authority", authority_),
                      header("content-type", "application/grpc"), header("te", "trailers"),
                      // A member that has no leader then says so at once.
                      header("hasleader", "true")};
  if (!token.empty()) headers.push_back(header("token", token));
  const nghttp2_data_provider source{.read_callback = Events::on_room};
  checked(nghttp2_submit_request(session_.get(), nullptr, headers.data(), headers.size(), &source,
                                 nullptr));

  for (send_what_is_due(deadline); !has_ended_; send_what_is_due(deadline)) {
    std::array<char, 64 * limits::kib> buffer;
    const auto size = socket_.read(buffer, deadline);
    checked(nghttp2_session_mem_recv(session_.get(), reinterpret_cast<std::uint8_t*>(buffer.data()),
                                     size));
  }
  if (!reply_.code) throw Error{"the call was cut off", Error::Kind::unreachable};
  reply_.message.erase(0, prefix_bytes);
  return std::exchange(reply_, {});
}

void Channel::send_what_is_due(Deadline deadline) {
  std::string due;
  const std::uint8_t* bytes = nullptr;
  while (const auto size = checked(nghttp2_session_mem_send(session_.get(), &bytes)))
    due += text(bytes, size);
  socket_.write(due, deadline);
}

}  // namespace heddle::etcd
