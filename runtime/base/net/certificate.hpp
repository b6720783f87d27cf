#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <openssl/types.h>

namespace heddle {

/// The manager's identity: a key and a self-signed certificate, which peers know by fingerprint.
class Certificate {
 public:
  /// Keeps both in `manager.pem`, of mode 0600. Throws `Error` if that file is damaged.
  static Certificate load_or_create(const std::filesystem::path& state_folder);
  /// For browsers, which know it by these hosts' names. It is kept in `web.pem`, with its public
  /// part in `web.crt`, and is made anew when it lacks one of them.
  static Certificate for_hosts(const std::filesystem::path& state_folder,
                               const std::vector<std::string>& hosts);
  /// From a file that has a certificate, its chain and its key. Throws `Error`.
  static Certificate load(const std::filesystem::path& file);

  std::string fingerprint() const;

  /// TLS settings for a server with this identity.
  const std::shared_ptr<SSL_CTX>& context() const { return context_; }

 private:
  explicit Certificate(std::shared_ptr<SSL_CTX> context) : context_{std::move(context)} {}

  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace heddle
