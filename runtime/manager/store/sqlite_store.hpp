#pragma once

#include <filesystem>
#include <memory>

#include "runtime/manager/store/key_value_store.hpp"

namespace heddle {

/// Opens the database for this process alone, or makes it. Throws `Error` and leaves the file as
/// it was if that is not a store, or is of a later version.
std::shared_ptr<KeyValueStore> open_sqlite_store(const std::filesystem::path& file);

}  // namespace heddle
