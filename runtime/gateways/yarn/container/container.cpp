#include "runtime/gateways/yarn/container/container.hpp"

#include <climits>
#include <clocale>
#include <fstream>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "heddle/error.hpp"
#include "protocol/model/process_text.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/spawn.hpp"
#include "runtime/base/posix/accounts.hpp"
#include "runtime/base/posix/descriptor.hpp"
#include "runtime/gateways/yarn/formats/credentials.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/launch_context.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

struct Folders {
  fs::path root;
  fs::path work = root / "work";
  fs::path logs = root / "logs";
  fs::path local = root / "local";
  fs::path copies = root / "copies";
  fs::path tokens = root / "tokens";
  fs::path script = root / "launch.sh";
};

void make(const Folders& folders) {
  if (::mkdir(folders.root.c_str(), S_IRWXU) != 0) {
    const auto cause = system_message();
    throw Error{fmt::format("the node cannot make {} ({}); give its agent another --yarn-scratch",
                            printable(folders.root.native()), cause)};
  }
  for (const auto& folder : {folders.work, folders.logs, folders.local})
    fs::create_directory(folder);
  // The command sends its output to these, and so to where `heddle logs` reads.
  fs::create_symlink("/dev/stdout", folders.logs / "stdout");
  fs::create_symlink("/dev/stderr", folders.logs / "stderr");
}

void write(const fs::path& file, const std::string& content) {
  std::ofstream stream{file, std::ios::binary};
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  if (stream << content << std::flush) return;
  const auto cause = system_message();
  throw Error{fmt::format("the node cannot write {} ({})", printable(file.native()), cause)};
}

std::string credentials_of(const pb::ContainerOrder& order, const pb::AttemptId& attempt) {
  const auto& given = order.context().credentials();
  if (!order.has_master_key()) return given.empty() ? TokenFile{}.encode() : given;
  auto file = TokenFile::decode(given);
  const auto token = master_token(order.master_key(), attempt);
  std::erase_if(file.tokens, [&](const auto& other) { return other.kind == token.kind(); });
  file.tokens.push_back({"", token.identifier(), token.password(), token.kind(), ""});
  return file.encode();
}

void describe_container(Environment& env, const pb::ContainerId& id, const pb::NodeId& node,
                        const Folders& folders) {
  env["CONTAINER_ID"] = to_string(id);
  env["HADOOP_TOKEN_FILE_LOCATION"] = folders.tokens;
  env["LOCAL_DIRS"] = folders.local;
  env["LOG_DIRS"] = folders.logs;
  env["PWD"] = folders.work;
  env["NM_HOST"] = node.host();
  env["NM_PORT"] = std::to_string(node.port());
  env["NM_HTTP_PORT"] = "0";
  const auto user = user_of(::geteuid());
  env["USER"] = env["LOGNAME"] = user.name;
  env["HOME"] = ::access(user.home.c_str(), X_OK) == 0 ? user.home : folders.work.native();
}

// An agent without root would otherwise lend its own account to whoever reaches the gateway.
void check_account(const pb::ContainerOrder& order, const std::string& own) {
  if (std::ranges::find(order.accounts(), own) != order.accounts().end()) return;
  throw Error{
      fmt::format("its agent can run it only as {0}, whose job it is not; run the agent as "
                  "root, or let anyone act as {0} with --yarn-user {0}",
                  printable(own))};
}

/// Commands begin with $JAVA_HOME/bin/java, and Debian's packages of Java do not set that.
void find_java(Environment& env) {
  env.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  for (const fs::path folder : split_list(env["PATH"], ':')) {
    std::error_code absent;
    const auto java = fs::canonical(folder / "java", absent);
    if (!absent) env.emplace("JAVA_HOME", java.parent_path().parent_path());
  }
}

[[noreturn]] void become_container(Environment env) {
  if (::geteuid() == 0) throw Error{"a YARN container never runs as root"};
  const auto order = unpack_order(env);
  const auto site = unpack_site(env);
  const auto& context = order.context();
  yarn::check(context, site.fetch_size() > 0);

  const auto number = [&](const char* name) {
    return to_number<std::uint32_t>(env[name]).value_or(0);
  };
  const auto attempt = attempt_id(order.application(), number("HEDDLE_ATTEMPT"));
  const Folders folders{site.folder()};
  describe_container(env, container_id(attempt, number("HEDDLE_TASK")), site.node(), folders);
  check_account(order, env["USER"]);
  if (order.has_master_key()) {
    env["APP_SUBMIT_TIME_ENV"] = std::to_string(order.submitted_ms());
    env["APPLICATION_WEB_PROXY_BASE"] = "";  // There is no proxy.
  }
  std::set<std::string> fixed;
  for (const auto& [name, value] : env) fixed.insert(name);
  fixed.erase("OMP_NUM_THREADS");  // The application may know better.
  for (const auto& variable : site.defaults()) env.emplace(variable.name(), variable.value());
  find_java(env);
  ::clearenv();
  for (const auto& [name, value] : env) ::setenv(name.c_str(), value.c_str(), 1);

  make(folders);
  fs::current_path(folders.work);
  write(folders.tokens, credentials_of(order, attempt));
  write(folders.script, launch_script(context, folders.logs, fixed));
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));  // For the names in archives.
  const std::vector fetch(site.fetch().begin(), site.fetch().end());
  for (int index = 0; index < context.files_size(); ++index)
    localise(context.files(index), folders.copies / std::to_string(index), folders.work, fetch);
  if (!fs::exists(folders.work / "tmp")) fs::create_directory(folders.work / "tmp");

  ::execl("/bin/bash", "bash", folders.script.c_str(), nullptr);
  throw Error{fmt::format("the node cannot run /bin/bash ({})", system_message())};
}

}  // namespace

void run_container() {
  auto env = own_environment();
  const auto complaints = to_number<int>(env[keeper::complaints_variable]).value_or(-1);
  env.erase(keeper::complaints_variable);
  ::fcntl(complaints, F_SETFD, FD_CLOEXEC);
  try {
    become_container(std::move(env));
  } catch (const std::exception& fault) {
    const auto words = printable(fault.what()).substr(0, PIPE_BUF);
    std::ignore = ::write(complaints, words.data(), words.size());
    throw;
  }
}

}  // namespace heddle::yarn
