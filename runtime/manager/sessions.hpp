#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "runtime/manager/session.hpp"
#include "runtime/manager/store/store.hpp"

namespace heddle {

/// The manager's connections: who each is, and how many there may be.
class Sessions {
 public:
  /// May block, so it is called off the loop.
  using GroupsOf = std::function<std::vector<std::string>(const std::string& user)>;

  struct Handlers {
    /// May throw `Error`, which becomes the answer to a call, or else ends the session.
    std::function<void(Session&, wire::Envelope)> on_message;
    std::function<void(Session&, const std::string& why)> on_closed;
    /// Answers someone whom the kernel vouches for, and who may have a token already.
    std::function<void(const TokenStatus& who, const std::string& token, const Reply&)> on_login;
  };

  Sessions(Loop& loop, const Store& store, GroupsOf groups_of, Handlers handlers)
      : loop_{loop},
        store_{store},
        groups_of_{std::move(groups_of)},
        handlers_{std::move(handlers)} {}

  void accept(std::shared_ptr<Link> link, Peer peer);
  void expel_holders_of(const std::string& token_id);
  /// With no `last_word`, peers take it for an outage, and wait for the next manager.
  void empty(const std::optional<std::string>& last_word);

 private:
  friend class Session;
  using ByNumber = std::map<std::uint64_t, std::shared_ptr<Session>>;  ///< By age.

  /// Throws `Error`, or has the session identified and, now or later, admitted.
  void on_hello(Session& session, const std::string& token);
  void on_login(Session& session, std::uint64_t call, const std::string& token);
  void on_closed(Session& session, const std::string& why);
  void check_room_for(const TokenStatus& holder) const;

  Loop& loop_;
  const Store& store_;
  GroupsOf groups_of_;
  Handlers handlers_;
  ByNumber strangers_;
  ByNumber known_;
  std::map<std::string, std::size_t> count_by_user_;
  std::uint64_t arrivals_ = 0;
};

}  // namespace heddle
