// What a container's own process does before its command.

#include "runtime/gateways/yarn/container/container.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "runtime/gateways/yarn/formats/launch_context.hpp"
#include "tests/runtime/gateways/yarn/gateway.hpp"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using Source = pb::LaunchContext::Source;

struct Entry {
  std::string name;
  unsigned type = AE_IFREG;
  std::string target;  ///< Of a symbolic link, or else of a hard one.
};

void pack(const fs::path& file, const std::vector<Entry>& entries) {
  auto* const writer = archive_write_new();
  REQUIRE(archive_write_set_format_filter_by_ext(writer, file.c_str()) == ARCHIVE_OK);
  REQUIRE(archive_write_open_filename(writer, file.c_str()) == ARCHIVE_OK);
  for (const auto& [name, type, target] : entries) {
    auto* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, type | 0644U);
    const auto link = type == AE_IFLNK ? archive_entry_set_symlink : archive_entry_set_hardlink;
    if (!target.empty()) link(entry, target.c_str());
    archive_entry_set_size(entry, type == AE_IFREG && target.empty() ? 3 : 0);
    archive_write_header(writer, entry);
    archive_write_data(writer, "new", archive_entry_size(entry));
    archive_entry_free(entry);
  }
  archive_write_free(writer);
}

TEST_CASE_METHOD(Sandbox, "an archive is unpacked by its name, and a file is copied to be run") {
  const std::string name = GENERATE("a.zip", "a.jar", "a.tar", "a.tar.gz", "a.tgz");
  pack(path(name), {{"deep/er/file"}});
  yarn::localise(file_at(path(name), "sub/link", Source::ARCHIVE), path("0"), path("work"), {});
  CHECK(read("work/sub/link/deep/er/file") == "new");

  write("script", "#!/bin/sh\necho ran");
  yarn::localise(file_at(path("script"), "renamed"), path("1"), path("work"), {});
  write("script", "changed later");
  CHECK(shell("work/renamed").out == "ran\n");
}

TEST_CASE_METHOD(Sandbox, "no entry of an archive leaves its folder") {
  write("outside/file", "old");
  const std::string outside = path("outside");
  const std::vector<std::vector<Entry>> archives{
      {{"../outside/file"}},
      {{"a/../../outside/file"}},
      {{outside + "/file"}},
      {{"door", AE_IFLNK, outside}, {"door/file"}},
      {{"door", AE_IFLNK, "../outside"}, {"door/other"}},
      {{"twin", AE_IFREG, outside + "/file"}},
      {{"door", AE_IFLNK, outside}, {"twin", AE_IFREG, "door/file"}},
      {{"pipe", AE_IFIFO}}};
  pack(path("bad.tar"), archives[GENERATE_REF(range<std::size_t>(0, archives.size()))]);
  CHECK_THROWS_AS(yarn::unpack(path("bad.tar"), path("inside")), Error);
  CHECK(shell("ls outside; cat outside/file").out == "file\nold");
  CHECK(fs::hard_link_count(path("outside/file")) == 1);
}

TEST_CASE_METHOD(Sandbox, "a file that is missing, changed or damaged is named") {
  write("a.zip", "not a zip file, though it has the name of one");
  auto file = file_at(path("a.zip"), "a", Source::ARCHIVE);
  std::string cause = "format";
  SECTION("damaged") {}
  SECTION("changed") {
    file.mutable_source()->set_modified_ms(1);
    cause = "changed since";
  }
  SECTION("missing") {
    fs::remove(path("a.zip"));
    cause = "every node must see it";
  }
  CHECK_THROWS_WITH(yarn::localise(file, path("0"), path("work"), {}),
                    Contains("a.zip") && Contains(cause));
}

TEST_CASE_METHOD(Sandbox, "the fetch command gets a URL as one word, and its failure is told") {
  auto file = file_at("/a b;{file}$(id)", "got");
  auto& url = *file.mutable_source()->mutable_url();
  url.set_scheme("hdfs");
  url.set_host("store");
  const std::vector<std::string> echo{"sh", "-c", R"(echo "$0" > "$1")", "{url}", "{file}"};
  yarn::localise(file, path("0"), path("work"), echo);
  CHECK(read("work/got") == "hdfs://store/a b;{file}$(id)\n");

  const std::vector<std::string> fail{"sh", "-c", "echo no such block >&2; exit 1"};
  CHECK_THROWS_WITH(yarn::localise(file, path("1"), path("work"), fail), Contains("no such block"));
}

TEST_CASE("a launch context that no node could start is refused") {
  auto context = running("true");
  CHECK_NOTHROW(yarn::check(context, false));
  for (const auto* link : {"../up", "/root", "a/../../up", "", ".", "folder/"}) {
    auto bad = context;
    *bad.add_files() = file_at("/file", link);
    CHECK_THROWS_WITH(yarn::check(bad, false), Contains("not a name in the container's folder"));
  }
  SECTION("one link within another") {
    for (const auto* link : {"a", "a.txt", "a/b"}) *context.add_files() = file_at("/file", link);
    CHECK_THROWS_WITH(yarn::check(context, false), Contains("inside"));
  }
  SECTION("another scheme") {
    *context.add_files() = file_at("/file", "a");
    context.mutable_files(0)->mutable_source()->mutable_url()->set_scheme("s3a");
    CHECK_THROWS_WITH(yarn::check(context, false), Contains("s3a://") && Contains("--yarn-fetch"));
    CHECK_NOTHROW(yarn::check(context, true));
  }
  SECTION("a variable that is a command") {
    context.add_variables()->set_name("A;id");
    CHECK_THROWS_WITH(yarn::check(context, false), Contains("cannot name"));
  }
  SECTION("the shuffle service") {
    context.add_services()->set_name("spark_shuffle");
    CHECK_THROWS_WITH(yarn::check(context, false), Contains("spark.shuffle.service.enabled"));
  }
}

TEST_CASE_METHOD(Sandbox, "a command is expanded twice, and a variable after those that it names") {
  auto context = running(R"(printf '%s|' {{A}} '\$HOME' 'q\"q' <LOG_DIR>/out $KEPT)");
  for (const auto& [name, value] :
       Environment{{"A", "{{B}}<CPS>${C}"}, {"B", "b"}, {"C", "$B$B"}, {"KEPT", "the client's"}}) {
    auto& variable = *context.add_variables();
    variable.set_name(name);
    variable.set_value(value);
  }
  write("launch", yarn::launch_script(context, "/logs", {"KEPT"}));
  CHECK(shell("KEPT=node bash launch").out == R"(b:bb|$HOME|q"q|/logs/out|node|)");
}

}  // namespace
}  // namespace heddle::testing
