#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "heddle/error.hpp"
#include "runtime/base/net/address.hpp"

namespace heddle::etcd {

/// A refusal that lasts until an operator has made room. The write that it answers may have landed.
class QuotaSpent : public Error {
 public:
  using Error::Error;
};

/// An etcd cluster, the way into it, and Heddle's part of it.
struct Target {
  std::vector<Address> members;
  std::string prefix;  ///< Of every key. It ends with a slash.
  bool uses_tls = false;
  std::string ca_file;  ///< Empty: the system's authorities.
  std::string certificate_file;
  std::string key_file;
  std::string user;
  std::string password_file;
  bool compacts = true;
  /// The member that last answered. Copies share it, so only one client has to wait on a silent
  /// one.
  std::shared_ptr<std::atomic<std::size_t>> responsive =
      std::make_shared<std::atomic<std::size_t>>();

  std::string leader_key() const { return prefix + "leader"; }
  std::string format_key() const { return prefix + "format"; }
  std::string head_key() const { return prefix + "head"; }
  std::string managers() const { return prefix + "managers/"; }
  std::string records() const { return prefix + "records/"; }
  std::string staged() const { return prefix + "staged/"; }
};

/// Reads "etcd://HOST:PORT,…[/PREFIX][?NAME=VALUE&…]". Throws `Error`.
Target parse_target(std::string_view url);

/// The first key after all that begin with `prefix`, which ends with a slash.
inline std::string end_of(std::string prefix) {
  ++prefix.back();
  return prefix;
}

}  // namespace heddle::etcd
