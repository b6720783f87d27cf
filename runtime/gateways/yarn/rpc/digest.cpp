#include "runtime/gateways/yarn/rpc/digest.hpp"

#include <optional>

#include <gsasl.h>

#include "runtime/gateways/yarn/formats/call.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"

namespace heddle::yarn {
namespace {

void check(int code) {
  if (code != GSASL_OK) throw Error{std::string{"GNU SASL: "} + gsasl_strerror(code)};
}

}  // namespace

struct Digest::Exchange {
  Passwords passwords;
  std::unique_ptr<Gsasl_session, void (*)(Gsasl_session*)> session{nullptr, gsasl_finish};
  std::string identifier;
  std::string refusal = "the token's password is wrong";

  static Gsasl* context() {
    static Gsasl* const made = [] {
      Gsasl* fresh = nullptr;
      check(gsasl_init(&fresh));
      gsasl_callback_set(fresh, supply);
      return fresh;
    }();
    return made;
  }

  // Hadoop's user name and password are the token's two parts in base64.
  static int supply(Gsasl*, Gsasl_session* asker, Gsasl_property wanted) {
    auto* const self = static_cast<Exchange*>(gsasl_session_hook_get(asker));
    const char* const name = gsasl_property_fast(asker, GSASL_AUTHID);
    if (wanted != GSASL_PASSWORD || name == nullptr) return GSASL_NO_CALLBACK;
    try {
      self->identifier = from_base64(name);
      const auto password = to_base64(self->passwords(self->identifier));
      return gsasl_property_set(asker, GSASL_PASSWORD, password.c_str());
    } catch (const Error& error) {
      self->refusal = error.what();
      return GSASL_NO_CALLBACK;
    }
  }

  std::optional<std::string> step(const std::string& input, int expected) const {
    char* output = nullptr;
    std::size_t size = 0;
    const int code = gsasl_step(session.get(), input.c_str(), input.size(), &output, &size);
    const std::unique_ptr<char, void (*)(void*)> owner{output, gsasl_free};
    return code == expected ? std::optional{std::string(output, size)} : std::nullopt;
  }
};

Digest::Digest(Passwords passwords) : exchange_{std::make_unique<Exchange>()} {
  exchange_->passwords = std::move(passwords);
  Gsasl_session* session = nullptr;
  check(gsasl_server_start(Exchange::context(), mechanism, &session));
  exchange_->session.reset(session);
  gsasl_session_hook_set(session, exchange_.get());
  check(gsasl_property_set(session, GSASL_REALM, realm));
}

Digest::~Digest() = default;

std::string Digest::challenge() {
  if (auto challenge = exchange_->step({}, GSASL_NEEDS_MORE)) return std::move(*challenge);
  throw Error{"GNU SASL makes no challenge"};
}

Digest::Verified Digest::verify(const std::string& response) {
  auto proof = response.empty() ? std::nullopt : exchange_->step(response, GSASL_OK);
  if (!proof) throw Exception{java::bad_token, exchange_->refusal};
  return {exchange_->identifier, std::move(*proof)};
}

}  // namespace heddle::yarn
