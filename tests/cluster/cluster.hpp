#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "tests/cluster/sandbox.hpp"

namespace heddle::testing {

using Json = nlohmann::json;

/// A sandbox whose commands use a manager of its own, over TLS on loopback.
class Cluster : public Sandbox {
 public:
  /// Returns once it listens. Its state folder is "manager", and a later one takes that over.
  Process& start_manager(const std::string& options = {});
  /// Returns once it has joined, with 2 CPUs and 2 GiB. Its state folder has its name.
  Process& start_agent(const std::string& name, const std::string& options = {});
  /// The same, but returns at once.
  Process& launch_agent(const std::string& name, const std::string& options = {});
  /// Writes the credential file NAME.cluster, and returns the option that chooses it.
  std::string grant(const std::string& name, const std::string& options);

  /// Returns the job's number.
  std::string submit(const std::string& options, std::string_view script);
  bool reaches(const std::string& job, std::string_view state);
  bool node_becomes(const std::string& name, std::string_view state);

  /// What a command prints with --json. It must succeed.
  Json json(const std::string& words);
  Json task(const std::string& job, std::size_t index = 0);
  Json chief_reason(const std::string& job);
  /// Null if it is not listed.
  Json node(const std::string& name) { return row("nodes", "name", name); }
  Json token(const std::string& user) { return row("token list", "user", user); }
  Json queue(const std::string& path) { return row("queues", "path", path); }

 private:
  Json row(const std::string& verb, const std::string& key, const std::string& value);
};

}  // namespace heddle::testing

// Or Catch2 would print a value as the range that it also is.
template <>
struct Catch::is_range<nlohmann::json> : std::false_type {};
