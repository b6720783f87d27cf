#include "runtime/manager/store/archive.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/framing.hpp"
#include "runtime/base/net/secret.hpp"
#include "runtime/base/posix/files.hpp"
#include "runtime/manager/store/key_value_store.hpp"

namespace heddle {
namespace {

constexpr std::string_view title = "Heddle store, version ";
constexpr std::size_t most_bytes = 16'384 * limits::mib;

/// Reads as far as a line of an archive's head could go.
std::string take_head_line(std::istream& in) {
  std::array<char, 128> line{};
  in.getline(line.data(), line.size());
  return std::string{trim(line.data())};
}

void check_title(std::string_view heading, const std::string& name) {
  const auto version =
      heading.starts_with(title) ? to_number<int>(heading.substr(title.size())) : std::nullopt;
  if (!version) throw Error{fmt::format("{} was not made by 'heddle store export'", name)};
  if (*version > store_version) {
    throw Error{
        fmt::format("{} is of version {}, and this Heddle reads up to {}; run the newer release",
                    name, *version, store_version)};
  }
}

Error damaged(const std::string& name) {
  return Error{fmt::format("{} is damaged or cut short; copy it again, as binary", name)};
}

void take_records(FrameReader& reader, std::string_view bytes, const std::string& name,
                  std::vector<Frame>& records) try {
  while (!bytes.empty()) {
    if (auto record = reader.take(bytes, 2 * limits::frame_bytes))
      records.push_back(std::move(*record));
  }
} catch (const Error&) {
  throw damaged(name);
}

}  // namespace

void write_archive(const std::filesystem::path& file, const std::vector<Frame>& records) {
  std::string body;
  for (const auto& record : records) append_frame(body, record);
  write_private_file(file,
                     fmt::format("{}{}\n{}\n{}", title, store_version, sha256_hex(body), body));
}

// Piece by piece, so that what is no archive is refused at its first bytes, however long it is.
std::vector<Frame> read_archive(const std::filesystem::path& file) {
  const auto name = printable(file.string());
  std::ifstream in{file, std::ios::binary};
  const auto heading = take_head_line(in);
  if (!in.is_open() || in.bad())
    throw Error{fmt::format("cannot read {}: {}", name, std::generic_category().message(errno))};
  check_title(heading, name);
  const auto sum = take_head_line(in);

  std::string body;
  std::vector<Frame> records;
  FrameReader reader;
  for (std::array<char, 16 * limits::kib> piece{}; in;) {
    in.read(piece.data(), piece.size());
    const std::string_view bytes{piece.data(), static_cast<std::size_t>(in.gcount())};
    take_records(reader, bytes, name, records);
    body += bytes;
    if (body.size() > most_bytes) {
      throw Error{
          fmt::format("{} is larger than the limit of {} MiB", name, most_bytes / limits::mib)};
    }
  }
  if (sum != sha256_hex(body)) throw damaged(name);
  return records;
}

}  // namespace heddle
