#include <catch2/catch.hpp>
#include <sys/stat.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/bitstream_copier.hpp"
#include "runtime/agent/keeper/system.hpp"
#include "runtime/base/net/secret.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"
#include "tests/support/files.hpp"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Catch::Contains;

struct Bitstreams {
  Bitstreams() { ::chmod(folder.path().c_str(), 0755); }

  std::size_t copies() const { return entries_of(folder.path() / "bitstreams").size(); }

  TempFolder folder;
  FetchBitstream fetch = make_bitstream_copier(folder.path(), 2min);
};

TEST_CASE_METHOD(Bitstreams,
                 "a plugin gets a private copy of a bitstream, for as long as it needs") {
  folder.write("bitstreams/7/left-by-a-killed-agent", "");
  const std::string gates(200'000, 'g');
  const auto file = folder.write("fft.aocx", gates);
  {
    const auto bitstream = fetch(file, "");
    folder.write("fft.aocx", "swapped");
    CHECK(read_file(bitstream.file, limits::mib) == gates);
    CHECK(bitstream.digest == sha256_hex(gates));
    CHECK(fs::path{bitstream.file}.filename() == "fft.aocx");
    CHECK(fs::status(folder.path() / "bitstreams").permissions() == fs::perms::owner_all);
    CHECK(fetch(file, "").digest == sha256_hex("swapped"));
  }
  CHECK(copies() == 0);
}

TEST_CASE_METHOD(Bitstreams, "a bitstream is read with its user's rights") {
  if (!is_root()) return;
  const auto own = folder.write("own.bit", "gates");
  REQUIRE(::chown(own.c_str(), 1, 1) == 0);
  ::chmod(own.c_str(), 0600);
  CHECK(fetch(own, "daemon").digest == sha256_hex("gates"));
  CHECK_THROWS_WITH(fetch(own, "nobody"), Contains("own.bit cannot be read (Permission denied)"));
  CHECK_THROWS_WITH(fetch(own, "no-such-user"), Contains("no user 'no-such-user'"));

  fs::create_symlink(own, folder.path() / "link.bit");
  CHECK_THROWS_WITH(fetch(folder.path() / "link.bit", "nobody"), Contains("Permission denied"));
  CHECK(copies() == 0);
}

TEST_CASE_METHOD(Bitstreams,
                 "a bitstream that is no plain file, or too large, is refused at once") {
  const auto fifo = folder.path() / "fifo";
  REQUIRE(::mkfifo(fifo.c_str(), 0644) == 0);
  for (const auto& file : {fifo, fs::path{"/dev/zero"}, folder.path(), fs::path{"/"}}) {
    CHECK_THROWS_WITH(fetch(file, ""), Contains("is not a regular file"));
  }
  CHECK_THROWS_WITH(fetch(folder.path() / "absent", ""), Contains("No such file"));

  const auto huge = folder.write("huge.bit", "");
  fs::resize_file(huge, limits::bitstream_bytes + 1);
  CHECK_THROWS_WITH(fetch(huge, ""), Contains("larger than the limit of 2048 MiB"));
}

TEST_CASE_METHOD(Bitstreams, "a bitstream that is too slow to read is given up") {
  const auto huge = folder.write("huge.bit", "");
  fs::resize_file(huge, limits::bitstream_bytes);
  CHECK_THROWS_WITH(make_bitstream_copier(folder.path(), 1ms)(huge, ""),
                    Contains("was not read within 1ms"));
  CHECK(copies() == 0);
}

TEST_CASE_METHOD(Bitstreams, "a bitstream that the node's disk has no room for says so") {
  const TempFolder state;
  const auto disk = PrivateMount::small_disk(state.path(), "size=64k");
  if (!disk) return;
  const auto file = folder.write("fft.aocx", std::string(limits::mib, 'g'));
  CHECK_THROWS_WITH(make_bitstream_copier(state.path(), 2min)(file, ""),
                    Contains("No space left on device"));
}

}  // namespace
}  // namespace heddle::testing
