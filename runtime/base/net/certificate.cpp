#include "runtime/base/net/certificate.hpp"

#include <algorithm>
#include <functional>

#include <fmt/core.h>
#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/secret.hpp"
#include "runtime/base/net/tls.hpp"
#include "runtime/base/posix/files.hpp"

namespace heddle {
namespace {

template <class T, class Free>
auto owned(T* object, Free free) {
  return std::unique_ptr<T, Free>{object, free};
}

bool is_ip_address(const std::string& host) {
  return owned(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free) != nullptr;
}

bool name_hosts(X509* certificate, const std::vector<std::string>& hosts) {
  std::string names;
  for (const auto& host : hosts)
    names +=
        fmt::format("{}{}:{}", names.empty() ? "" : ",", is_ip_address(host) ? "IP" : "DNS", host);
  const auto extension =
      owned(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, names.c_str()),
            X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool is_for(X509* certificate, const std::string& host) {
  return (is_ip_address(host)
              ? X509_check_ip_asc(certificate, host.c_str(), 0)
              : X509_check_host(certificate, host.data(), host.size(), 0, nullptr)) == 1;
}

bool describe(X509* certificate, const std::vector<std::string>& hosts) {
  // Firefox refuses a second certificate that has the issuer and serial number of one it knows.
  const auto title =
      hosts.empty() ? "heddle manager" : "heddle web " + random_token().substr(0, 16);
  const auto* common_name = reinterpret_cast<const unsigned char*>(title.c_str());
  X509_NAME* name = X509_get_subject_name(certificate);
  // The last date is RFC 5280's "no expiry": a new certificate would void every credential file.
  return X509_set_version(certificate, X509_VERSION_3) == 1 &&
         (hosts.empty() || name_hosts(certificate, hosts)) &&
         ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, common_name, -1, -1, 0) == 1 &&
         X509_set_issuer_name(certificate, name) == 1 &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), 0) != nullptr &&
         ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") == 1;
}

std::string generate_pem(const std::vector<std::string>& hosts = {}) {
  const auto key = owned(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const auto certificate = owned(X509_new(), X509_free);
  const auto pem = owned(BIO_new(BIO_s_mem()), BIO_free);
  const bool made =
      key && certificate && pem && describe(certificate.get(), hosts) &&
      X509_set_pubkey(certificate.get(), key.get()) == 1 &&
      X509_sign(certificate.get(), key.get(), EVP_sha256()) > 0 &&
      PEM_write_bio_X509(pem.get(), certificate.get()) == 1 &&
      PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1;
  if (!made) throw Error{"cannot make a certificate: " + tls::take_error()};
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(pem.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

int no_password(char*, int, int, void*) { return -1; }

bool use_pem(SSL_CTX* context, const std::string& text) {
  const auto pem = owned(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  const auto certificate =
      owned(PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr), X509_free);
  BIO_reset(pem.get());

  const auto key =
      owned(PEM_read_bio_PrivateKey(pem.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  return certificate && key &&
         SSL_CTX_use_cert_and_key(context, certificate.get(), key.get(), nullptr, 1) == 1;
}

}  // namespace

Certificate Certificate::load_or_create(const std::filesystem::path& state_folder) {
  const auto file = state_folder / "manager.pem";
  std::error_code reported_by_writing;
  if (!std::filesystem::exists(file, reported_by_writing)) {
    std::filesystem::create_directories(state_folder, reported_by_writing);
    write_private_file(file, generate_pem());
  }
  auto context = tls::make_context();
  if (!use_pem(context.get(), read_file(file, limits::credential_file_bytes))) {
    throw Error{
        fmt::format("{} does not hold a certificate and its key ({}); restore it, or delete it and "
                    "hand out new credential files",
                    printable(file.string()), tls::take_error())};
  }
  return Certificate{std::move(context)};
}

Certificate Certificate::for_hosts(const std::filesystem::path& state_folder,
                                   const std::vector<std::string>& hosts) {
  const auto file = state_folder / "web.pem";
  if (std::error_code absent; std::filesystem::exists(file, absent)) {
    auto kept = load(file);
    auto* const certificate = SSL_CTX_get0_certificate(kept.context_.get());
    if (std::ranges::all_of(hosts, std::bind_front(is_for, certificate))) return kept;
  }
  const auto pem = generate_pem(hosts);
  write_private_file(state_folder / "web.crt", pem.substr(0, pem.find("-----BEGIN PRIVATE")));
  write_private_file(file, pem);
  return load(file);
}

Certificate Certificate::load(const std::filesystem::path& file) {
  read_file(file, limits::mib);  // Which says better than OpenSSL why it cannot.
  auto context = tls::make_context();
  SSL_CTX_set_default_passwd_cb(context.get(), no_password);
  if (SSL_CTX_use_certificate_chain_file(context.get(), file.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context.get(), file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    throw Error{
        fmt::format("cannot use {} ({}); it must hold a certificate, any chain, and then its key "
                    "with no password, all as PEM",
                    printable(file.string()), tls::take_error())};
  }
  return Certificate{std::move(context)};
}

std::string Certificate::fingerprint() const {
  return tls::fingerprint(SSL_CTX_get0_certificate(context_.get()));
}

}  // namespace heddle
