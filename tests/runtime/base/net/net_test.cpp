#include <numeric>
#include <optional>
#include <set>

#include <boost/asio/io_context.hpp>
#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/resource.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/dial.hpp"
#include "runtime/base/net/framing.hpp"
#include "runtime/base/net/listener.hpp"
#include "runtime/base/net/secret.hpp"
#include "runtime/base/net/socket.hpp"
#include "runtime/base/net/stream.hpp"
#include "tests/support/files.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using namespace std::chrono_literals;
using namespace std::string_view_literals;

constexpr auto private_mode = fs::perms::owner_read | fs::perms::owner_write;

Frame counting(std::size_t words) {
  Frame frame(words);
  std::iota(frame.begin(), frame.end(), words);
  return frame;
}

std::set<int> open_descriptors() {
  std::set<int> numbers;
  for (const auto& entry : fs::directory_iterator{"/proc/self/fd"}) {
    numbers.insert(std::stoi(entry.path().filename()));
  }
  std::erase_if(numbers, [](int number) { return ::fcntl(number, F_GETFD) < 0; });
  return numbers;
}

/// One end of a connection, and what it has heard.
struct End {
  void start(std::size_t limit = limits::frame_bytes) {
    link->start({[this](const Frame& frame) { frames.push_back(frame); },
                 [this](const std::string& why) { closed.push_back(why); }},
                limit);
  }

  std::shared_ptr<Link> link;
  std::vector<Frame> frames;
  std::vector<std::string> closed;
};

struct Network {
  void listen(const std::string& address) {
    listener.emplace(io, address, &certificate,
                     [this](auto link) { server.link = std::move(link); });
  }

  void run_until(const std::function<bool()>& done) {
    while (!done()) {
      io.restart();
      if (io.run_one_for(60s) == 0) FAIL("nothing more happens");
    }
  }

  void begin_dial(const Credentials& credentials) {
    dial(
        io, credentials, [this](auto link) { client.link = std::move(link); },
        [this](const Error& fault) { failure = fault; });
  }

  void connect(const std::string& address) {
    listen(address);
    begin_dial({listener->address(), certificate.fingerprint()});
    run_until([&] { return client.link && server.link; });
  }

  Error failure_of(const Credentials& credentials) {
    begin_dial(credentials);
    run_until([&] { return failure.has_value(); });
    return *std::exchange(failure, std::nullopt);
  }

  bool is_idle() {
    io.restart();
    io.poll();
    return io.stopped();
  }

  std::string unix_address() const { return "unix:" + (folder.path() / "socket").string(); }

  testing::TempFolder folder;
  Certificate certificate = Certificate::load_or_create(folder.path());
  boost::asio::io_context io;
  std::optional<Listener> listener;
  End client;
  End server;
  std::optional<Error> failure;
};

struct Connected : Network {
  Connected() { connect(GENERATE(true, false) ? "127.0.0.1:0" : unix_address()); }
};

Descriptor connect_raw(const std::string& address) {
  const auto endpoint = resolve(parse_address(address)).front();
  auto socket = open_socket(endpoint);
  REQUIRE((::connect(socket.get(), endpoint.get(), endpoint.size) == 0 || errno == EINPROGRESS));
  return socket;
}

TEST_CASE_METHOD(Connected, "frames of all sizes arrive in order both ways") {
  const std::vector sent{counting(1), counting(2047), counting(1'000'000), counting(3)};
  for (const auto& frame : sent) {
    client.link->send(frame);
    server.link->send(frame);
  }
  client.start();
  server.start();
  run_until([&] { return client.frames.size() == 4 && server.frames.size() == 4; });
  CHECK((client.frames == sent && server.frames == sent));
  CHECK(client.link->backlog_bytes() == 0);
}

TEST_CASE_METHOD(Connected, "a raised frame limit holds from the very next frame") {
  const bool raised = GENERATE(true, false);
  server.link->start({[&](const Frame& frame) {
                        server.frames.push_back(frame);
                        if (raised) server.link->set_frame_limit(32);
                      },
                      [&](const std::string& why) { server.closed.push_back(why); }},
                     16);
  for (const int words : {2, 4, 5}) client.link->send(counting(words));
  run_until([&] { return !server.closed.empty(); });
  CHECK(server.frames.size() == (raised ? 2 : 1));
  CHECK_THAT(server.closed.at(0), Contains(raised ? "40 bytes, and the limit is 32" : "is 16"));
}

TEST_CASE_METHOD(Connected, "last words arrive though the peer is still sending") {
  server.link->start({.on_frame =
                          [&](const Frame& frame) {
                            server.frames.push_back(frame);
                            server.link->send(counting(7));
                            std::exchange(server.link, nullptr)->close();
                          },
                      .on_closed = [](const std::string&) { FAIL("told of its own close"); }},
                     limits::frame_bytes);
  client.start();
  for (const int words : {1, 1, 2'000'000}) client.link->send(counting(words));
  run_until([&] { return !client.closed.empty(); });
  CHECK(client.frames == std::vector<Frame>{counting(7)});
  CHECK(server.frames.size() == 1);
  listener.reset();
  run_until([&] { return is_idle(); });
  CHECK(client.closed.size() == 1);
}

TEST_CASE_METHOD(Connected, "closing sends a large backlog first") {
  server.start();
  client.link->send(counting(1'000'000));
  std::exchange(client.link, nullptr)->close();
  run_until([&] { return !server.closed.empty(); });
  CHECK(server.frames.size() == 1);
}

TEST_CASE_METHOD(Connected, "a peer that does not read is cut off at the backlog limit") {
  server.start();
  const Frame megabyte(limits::mib / 8);
  for (std::size_t sent = 0; sent <= limits::backlog_bytes; sent += limits::mib) {
    server.link->send(megabyte);
  }
  CHECK(server.closed.empty());
  run_until([&] { return !server.closed.empty(); });
  CHECK_THAT(server.closed.at(0), Contains("128 MiB unread"));
  CHECK(server.link->backlog_bytes() == 0);
}

TEST_CASE_METHOD(Connected, "writing to a peer that has gone raises no signal") {
  server.link.reset();
  for (int round = 0; round < 3; ++round) {
    client.link->send(counting(100'000));
    run_until([&] { return client.link->backlog_bytes() == 0; });
  }
  client.start();
  const std::weak_ptr<Link> kept = std::exchange(client.link, nullptr);
  run_until([&] { return kept.expired(); });
  CHECK(client.closed.size() == 1);
}

TEST_CASE("every descriptor closes on exec") {
  const auto before = open_descriptors();
  Network network;
  network.connect("localhost:0");
  auto opened = open_descriptors();
  std::erase_if(opened, [&](int number) { return before.contains(number); });
  REQUIRE(opened.size() >= 3);
  for (const int number : opened) CHECK(::fcntl(number, F_GETFD) != 0);
}

TEST_CASE_METHOD(Network, "a long path works and a socket left by a dead process is replaced") {
  const auto deep = folder.path() / std::string(200, 'd');
  fs::create_directory(deep);
  const auto address = "unix:" + (deep / "socket").string();
  const auto endpoint = resolve(parse_address(address)).front();
  REQUIRE(::bind(open_socket(endpoint).get(), endpoint.get(), endpoint.size) == 0);

  connect(address);
  CHECK(listener->address() == address);
  CHECK_THROWS_WITH(Listener(io, address, nullptr, [](const std::shared_ptr<Link>&) {}),
                    Contains("already in use"));
  listener.reset();
  CHECK(fs::is_empty(deep));
  CHECK(is_idle());
}

TEST_CASE_METHOD(Network, "a wrong certificate is refused and an absent manager is unreachable") {
  listen("127.0.0.1:0");
  const auto address = listener->address();
  CHECK_THROWS_WITH(Listener(io, address, &certificate, {}), Contains(address));
  for (const auto& fingerprint : {sha256_hex("another"), std::string{}}) {
    const auto fault = failure_of({address, fingerprint});
    CHECK(fault.kind() == Error::Kind::refused);
    CHECK_THAT(fault.what(), Contains("certificate"));
  }

  listener.reset();
  for (const auto& absent : {address, unix_address()}) {
    const auto fault = failure_of({absent, certificate.fingerprint()});
    CHECK(fault.kind() == Error::Kind::unreachable);
    CHECK_THAT(fault.what(), Contains(absent));
    CHECK(is_idle());
  }
}

TEST_CASE_METHOD(Network, "neither side waits for ever on a silent peer") {
  listen("127.0.0.1:0");
  const auto silent_client = connect_raw(listener->address());
  boost::asio::io_context never_run;
  const Listener silent_server{never_run, "127.0.0.1:0", &certificate, {}};

  CHECK_THAT(failure_of({silent_server.address(), certificate.fingerprint()}).what(),
             Contains("no answer within 10"));
  char byte = 0;
  run_until([&] { return ::recv(silent_client.get(), &byte, 1, 0) == 0; });
  CHECK(server.link == nullptr);
}

TEST_CASE_METHOD(Network, "no handshake is spent on a peer that has left the queue") {
  listen("127.0.0.1:0");
  NetStream leaver{io, connect_raw(listener->address())};
  leaver.use_tls(tls::client_session(leaver.socket()));
  REQUIRE(leaver.handshake().status == NetStream::Step::Status::needs_input);
  REQUIRE(::shutdown(leaver.socket(), SHUT_WR) == 0);

  run_until([&] { return has_hung_up(leaver.socket()); });
  char byte = 0;
  CHECK(::recv(leaver.socket(), &byte, 1, 0) <= 0);
}

TEST_CASE_METHOD(Network, "a listener outlasts a shortage of descriptors") {
  listen(unix_address());
  const auto peer = connect_raw(unix_address());
  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &none);
  io.poll();
  ::setrlimit(RLIMIT_NOFILE, &usual);
  CHECK(server.link == nullptr);
  run_until([&] { return server.link != nullptr; });
}

TEST_CASE("frames are put together from single bytes and bad lengths are refused") {
  std::string bytes;
  append_frame(bytes, counting(2));
  CHECK(bytes.starts_with("\x10\0\0\0"sv));
  FrameReader reader;
  std::optional<Frame> frame;
  for (const char& byte : bytes) {
    CHECK_FALSE(frame);
    std::string_view piece{&byte, 1};
    frame = reader.take(piece, 16);
  }
  CHECK(frame == counting(2));

  for (auto length : {"\0\0\0\0"sv, "\7\0\0\0"sv, "\xf8\xff\xff\xff"sv, "GET "sv}) {
    CHECK_THROWS_AS(FrameReader{}.take(length, limits::frame_bytes), Error);
  }
}

TEST_CASE("addresses read back as written and others are refused") {
  for (const auto* text : {"a.example:7000", "[::1]:1", "10.0.0.1:0", "unix:/run/a:b"}) {
    CHECK(to_string(parse_address(text)) == text);
  }
  for (const auto* text :
       {"", "a", "a:", ":1", "a:65536", "a:-1", "::1:7", "unix:", "http://a:1"}) {
    CHECK_THROWS_WITH(parse_address(text), Contains("HOST:PORT"));
  }
}

TEST_CASE("a certificate is private and made once and a damaged one is left alone") {
  const testing::TempFolder folder;
  const auto fingerprint = Certificate::load_or_create(folder.path()).fingerprint();
  CHECK(fingerprint.size() == 64);
  CHECK(Certificate::load_or_create(folder.path()).fingerprint() == fingerprint);
  CHECK(fs::status(folder.path() / "manager.pem").permissions() == private_mode);

  const auto file = folder.write("manager.pem", "damaged");
  CHECK_THROWS_WITH(Certificate::load_or_create(folder.path()), Contains(file.string()));
  CHECK(read_file(file, 100) == "damaged");
}

TEST_CASE("tokens differ and digests are standard") {
  CHECK(random_token().size() == 64);
  CHECK(random_token() != random_token());
  CHECK(sha256_hex("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("credentials are written privately and read back") {
  const testing::TempFolder folder;
  const auto file = folder.write("admin.cluster", "an older file that all may read");
  const auto written = GENERATE(Credentials{"[::1]:7000", sha256_hex(""), "secret"},
                                Credentials{"unix:/a \"b\"\\é", "", "secret"});
  write_credentials(file, written);
  const auto read = read_credentials(file);
  CHECK(std::tie(read.address, read.fingerprint, read.token) ==
        std::tie(written.address, written.fingerprint, written.token));
  CHECK(fs::status(file).permissions() == private_mode);
}

TEST_CASE("a credential file is read as people save it and its faults are named") {
  const testing::TempFolder folder;
  const auto read = [&](const std::string& text) {
    return read_credentials(folder.write("user.cluster", text));
  };
  const auto digits = "AB:" + std::string(62, 'C');
  const auto saved =
      read("\xEF\xBB\xBF\r\nAddress = 'a:1 '\r\ntoken='t'\r\nfingerprint='" + digits + "'");
  CHECK(saved.address == "a:1");
  CHECK(saved.fingerprint == "ab" + std::string(62, 'c'));

  CHECK_THROWS_WITH(read(""), Contains("user.cluster") && Contains("no address"));
  CHECK_THROWS_WITH(read("address='a:1'\ntoken='t'"), Contains("no fingerprint"));
  CHECK_THROWS_WITH(read("address='a:1'\ntoken='t'\nfingerprint='ab'"), Contains("64 hex"));
  CHECK_THROWS_WITH(read("address=1"), Contains("address must be text"));
  CHECK_THROWS_WITH(read("\ntoken=tsecret"), Contains("line 2") && !Contains("tse"));
}

}  // namespace
}  // namespace heddle
