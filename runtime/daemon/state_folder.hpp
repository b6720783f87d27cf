#pragma once

#include <filesystem>

#include "runtime/base/net/credentials.hpp"
#include "runtime/manager/store/records.hpp"

// What a manager keeps in its state folder. All of these throw `Error`.
namespace heddle {

inline constexpr const char* store_name = "store.db";
inline constexpr const char* certificate_name = "manager.pem";
/// It marks the folder of a manager whose store is in etcd.
inline constexpr const char* elected_name = "elected";

/// Refuses a folder that belongs with the other kind of store, and marks one for etcd.
void claim_folder(const std::filesystem::path& state, bool for_etcd);

/// The folder's credential file of this name, or empty credentials if it has none.
Credentials credentials_in(const std::filesystem::path& state, const char* file);

/// As far as the folder has one.
stored::Identity read_identity(const std::filesystem::path& state);
/// Writes the certificate and both credential files. `place` has their addresses.
void write_identity(const std::filesystem::path& state, const stored::Identity& identity,
                    Credentials place);

}  // namespace heddle
