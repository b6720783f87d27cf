#pragma once

#include <functional>
#include <memory>
#include <string>

namespace heddle::yarn {

/// The server's side of one exchange of SASL DIGEST-MD5, in which a peer proves to hold a token.
class Digest {
 public:
  static constexpr const char* mechanism = "DIGEST-MD5";
  static constexpr const char* realm = "default";

  /// From a token's identifier. May throw `Error`.
  using Passwords = std::function<std::string(const std::string&)>;

  struct Verified {
    std::string identifier;
    std::string proof;  ///< That the server knows the password too.
  };

  explicit Digest(Passwords passwords);
  Digest(const Digest&) = delete;
  Digest& operator=(const Digest&) = delete;
  ~Digest();

  std::string challenge();
  /// Throws `Exception`.
  Verified verify(const std::string& response);

 private:
  struct Exchange;
  std::unique_ptr<Exchange> exchange_;
};

}  // namespace heddle::yarn
