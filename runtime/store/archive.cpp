#include "runtime/store/archive.hpp"

#include <fmt/format.h>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "runtime/net/framing.hpp"
#include "runtime/net/private_file.hpp"
#include "runtime/net/secret.hpp"
#include "runtime/store/disk.hpp"

namespace heddle {
namespace {

constexpr std::string_view title = "Heddle store, version ";
constexpr std::size_t most_bytes = 16'384 * limits::mib;

}  // namespace

void write_archive(const std::filesystem::path& file, const std::vector<Frame>& records) {
  std::string body;
  for (const auto& record : records) append_frame(body, record);
  write_private_file(file,
                     fmt::format("{}{}\n{}\n{}", title, store_version, sha256_hex(body), body));
}

std::vector<Frame> read_archive(const std::filesystem::path& file) {
  const auto name = printable(file.string());
  const auto bytes = read_file(file, most_bytes);
  std::string_view rest = bytes;
  const auto heading = take_line(rest);
  const auto version =
      heading.starts_with(title) ? to_number<int>(heading.substr(title.size())) : std::nullopt;
  if (!version) throw Error{fmt::format("{} was not made by 'heddle store export'", name)};
  if (*version > store_version) {
    throw Error{
        fmt::format("{} is of version {}, and this Heddle reads up to {}; run the newer release",
                    name, *version, store_version)};
  }
  if (const auto sum = take_line(rest); sum != sha256_hex(rest))
    throw Error{fmt::format("{} is damaged or cut short; copy it again, as binary", name)};

  std::vector<Frame> records;
  for (FrameReader reader; !rest.empty();) {
    if (auto record = reader.take(rest, 2 * limits::frame_bytes))
      records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace heddle
