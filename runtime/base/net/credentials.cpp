#include "runtime/base/net/credentials.hpp"

#include <sstream>

#include <fmt/core.h>
#include <toml++/toml.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/address.hpp"
#include "runtime/base/posix/files.hpp"

namespace heddle {
namespace {

std::string required(const toml::table& table, std::string_view wanted) {
  for (const auto& [key, value] : table) {
    if (to_lower(key.str()) != wanted) continue;
    if (!value.is_string()) throw Error{fmt::format("{} must be text in quotes", wanted)};
    const auto text = trim(value.as_string()->get());
    if (!text.empty()) return std::string{text};
  }
  throw Error{fmt::format("it has no {}", wanted)};
}

/// Also takes the form that `openssl x509 -fingerprint` prints.
std::string plain_fingerprint(std::string_view text) {
  auto digits = to_lower(text);
  std::erase(digits, ':');
  if (digits.size() != 64 || digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error{"fingerprint must be 64 hex digits"};
  }
  return digits;
}

std::vector<std::string> managers_in(const toml::table& table) {
  std::vector<std::string> addresses;
  for (const auto& [key, value] : table) {
    if (to_lower(key.str()) != "managers") continue;
    if (!value.is_array() || value.as_array()->size() > limits::managers)
      throw Error{fmt::format("managers must be a list of up to {} addresses", limits::managers)};
    for (const auto& item : *value.as_array())
      addresses.push_back(to_string(parse_address(trim(item.value_or(std::string{})))));
  }
  return addresses;
}

toml::table parse_table(std::string_view text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& fault) {
    // The parser's own words quote the line, which may be the token.
    throw Error{fmt::format("line {} is not TOML", fault.source().begin.line)};
  }
}

}  // namespace

Credentials read_credentials(const std::filesystem::path& file) {
  const auto text = read_file(file, limits::credential_file_bytes);
  try {
    const auto table = parse_table(text);
    Credentials credentials{.address = required(table, "address"),
                            .token = required(table, "token")};
    if (!parse_address(credentials.address).is_unix()) {
      credentials.fingerprint = plain_fingerprint(required(table, "fingerprint"));
      credentials.managers = managers_in(table);
    }
    return credentials;
  } catch (const Error& fault) {
    throw Error{fmt::format("{} is not a credential file ({}); copy it from the manager again",
                            printable(file.string()), fault.what())};
  }
}

std::string to_text(const Credentials& credentials) {
  toml::table table{{"address", credentials.address}, {"token", credentials.token}};
  if (!credentials.fingerprint.empty()) table.insert("fingerprint", credentials.fingerprint);
  toml::array managers;
  for (const auto& address : credentials.managers) managers.push_back(address);
  if (!managers.empty()) table.insert("managers", std::move(managers));
  std::ostringstream text;
  text << "# Whoever holds this file can use the Heddle cluster. Keep it private.\n"
       << toml::toml_formatter{table, toml::format_flags::allow_unicode_strings} << '\n';
  return text.str();
}

void write_credentials(const std::filesystem::path& file, const Credentials& credentials) {
  write_private_file(file, to_text(credentials));
}

}  // namespace heddle
