#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle::yarn {

/// Hadoop's file of tokens and secrets, which a container finds by HADOOP_TOKEN_FILE_LOCATION.
struct TokenFile {
  struct Token {
    std::string alias;
    std::string identifier;
    std::string password;
    std::string kind;
    std::string service;
    bool operator==(const Token&) const = default;
  };
  struct Secret {
    std::string alias;
    std::string value;
    bool operator==(const Secret&) const = default;
  };

  std::vector<Token> tokens;
  std::vector<Secret> secrets;

  /// No bytes are an empty file. Throws `Error`.
  static TokenFile decode(std::string_view bytes);
  std::string encode() const;
  bool operator==(const TokenFile&) const = default;
};

}  // namespace heddle::yarn
