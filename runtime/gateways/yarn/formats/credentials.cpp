#include "runtime/gateways/yarn/formats/credentials.hpp"

#include <bit>
#include <cstdint>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"

namespace heddle::yarn {
namespace {

constexpr std::string_view header{"HDTS\0", 5};

// A number up to 127 is one byte. A larger one is `long_form` less its size, and then big-endian.
constexpr unsigned short_form_end = 128;
constexpr unsigned long_form = 0x90;

[[noreturn]] void damaged() { throw Error{"the launch context's credentials are damaged"}; }

std::string_view take(std::string_view& bytes, std::size_t size) {
  if (size > bytes.size()) damaged();
  const auto taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

std::size_t take_number(std::string_view& bytes) {
  const unsigned first = static_cast<unsigned char>(take(bytes, 1).front());
  if (first < short_form_end) return first;
  if (first >= long_form || long_form - first > sizeof(std::uint32_t)) damaged();
  std::size_t number = 0;
  for (const unsigned char byte : take(bytes, long_form - first)) number = (number << 8U) | byte;
  return number;
}

std::size_t take_count(std::string_view& bytes) {
  const auto count = take_number(bytes);
  if (count > limits::launch_context_entries) damaged();
  return count;
}

void put_number(std::string& bytes, std::size_t number) {
  if (number < short_form_end) return bytes.push_back(static_cast<char>(number));
  auto size = (std::bit_width(number) + 7) / 8;
  bytes.push_back(static_cast<char>(long_form - size));
  while (size-- > 0) bytes.push_back(static_cast<char>(number >> (8 * size)));
}

}  // namespace

TokenFile TokenFile::decode(std::string_view bytes) {
  TokenFile file;
  if (bytes.empty()) return file;
  if (!bytes.starts_with(header))
    throw Error{"the launch context's credentials are not in Hadoop's writable format"};
  bytes.remove_prefix(header.size());
  const auto text = [&] { return std::string{take(bytes, take_number(bytes))}; };
  file.tokens.resize(take_count(bytes));
  for (auto& token : file.tokens) token = {text(), text(), text(), text(), text()};
  file.secrets.resize(take_count(bytes));
  for (auto& secret : file.secrets) secret = {text(), text()};
  return file;
}

std::string TokenFile::encode() const {
  std::string bytes{header};
  const auto put = [&](const auto&... texts) {
    ((put_number(bytes, texts.size()), bytes += texts), ...);
  };
  put_number(bytes, tokens.size());
  for (const auto& [alias, identifier, password, kind, service] : tokens)
    put(alias, identifier, password, kind, service);
  put_number(bytes, secrets.size());
  for (const auto& [alias, value] : secrets) put(alias, value);
  return bytes;
}

}  // namespace heddle::yarn
