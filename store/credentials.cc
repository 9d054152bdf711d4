#include "store/credentials.h"

#include <curl/curl.h>

#include <nlohmann/json.hpp>

#include "lib/base/percent.h"
#include "lib/base/system.h"
#include "store/s3_request.h"

namespace proofbox::store {
namespace {

Result<std::string> ReadTrimmed(const std::string& path) {
  return ReadFile(path).map([](const std::string& text) { return std::string(Trim(text)); });
}

Result<Credentials> ReadSecret(const std::string& folder) {
  const auto id = ReadTrimmed(folder + "/AWS_ACCESS_KEY_ID"), secret = ReadTrimmed(folder + "/AWS_SECRET_ACCESS_KEY");
  if (!id || !secret) return Fail("its Secret lacks AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY");
  return Credentials{*id, *secret, ReadTrimmed(folder + "/AWS_SESSION_TOKEN").value_or("")};
}

std::size_t AppendTo(char* bytes, std::size_t /*one*/, std::size_t size, void* text) {
  constexpr std::size_t kLongest = 1 << 20;
  return static_cast<std::string*>(text)->append(bytes, size).size() > kLongest ? 0 : size;
}

}  // namespace

CredentialSettings CredentialSettings::FromEnvironment(const std::string& region) {
  const std::string sts_url = Environment("AWS_ENDPOINT_URL_STS");
  return {.role = Environment("AWS_ROLE_ARN"),
          .token_file = Environment("AWS_WEB_IDENTITY_TOKEN_FILE"),
          .sts_url = sts_url.empty() ? Cat("https://sts.", region, ".amazonaws.com") : sts_url,
          .agent_url = Environment("AWS_CONTAINER_CREDENTIALS_FULL_URI"),
          .agent_token_file = Environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")};
}

Result<Credentials> CredentialSource::Get() {
  if (!settings_.folder.empty()) return ReadSecret(settings_.folder);
  const std::scoped_lock lock(mutex_);
  if (WallTime() < renew_at_) return kept_;
  const Result<> renewed = !settings_.token_file.empty()  ? AskSts()
                           : !settings_.agent_url.empty() ? AskAgent()
                                                          : Fail("its service account has no role");
  if (renewed) return kept_;
  if (WallTime() >= expires_at_) return Fail(renewed.error());
  renew_at_ = std::min<TimePoint>(WallTime() + 1min, expires_at_);
  return kept_;
}

Result<> CredentialSource::Keep(Credentials credentials, const std::string& expiration) {
  const auto expires_at = ParseTime(expiration);
  if (credentials.access_key.empty() || !expires_at) return Fail("the answer holds none");
  kept_ = std::move(credentials);
  expires_at_ = *expires_at;
  renew_at_ = WallTime() + (expires_at_ - WallTime()) / 2;
  return {};
}

Result<> CredentialSource::AskSts() {
  const auto answer = ReadTrimmed(settings_.token_file).and_then([this](const std::string& token) {
    return Fetch(settings_.sts_url, "",
                 Cat("Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleSessionName=proofbox-store&RoleArn=",
                     PercentEncoded(settings_.role), "&WebIdentityToken=", PercentEncoded(token)));
  });
  if (!answer) return Fail(answer.error());
  const auto text = [&answer](std::string_view name) { return Join(ElementsOf(*answer, name), ""); };
  return Keep({text("AccessKeyId"), text("SecretAccessKey"), text("SessionToken")}, text("Expiration"));
}

Result<> CredentialSource::AskAgent() {
  const auto token = ReadTrimmed(settings_.agent_token_file);
  return Fetch(settings_.agent_url, token ? "Authorization: " + *token : "", "")
      .and_then(ParseJson)
      .and_then([this](const Json& given) {
        return Keep({TextAt(given, "AccessKeyId"), TextAt(given, "SecretAccessKey"), TextAt(given, "Token")},
                    TextAt(given, "Expiration"));
      });
}

Result<std::string> CredentialSource::Fetch(const std::string& url, const std::string& header,
                                            const std::string& form) const {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      header.empty() ? nullptr : curl_slist_append(nullptr, header.c_str()), curl_slist_free_all);
  curl_blob authorities{const_cast<char*>(authorities_.data()), authorities_.size(), CURL_BLOB_NOCOPY};
  std::string body;
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  if (!form.empty()) curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, form.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl.get(), CURLOPT_CAINFO_BLOB, &authorities);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, 10L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, AppendTo);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &body);
  if (const CURLcode outcome = curl_easy_perform(curl.get()); outcome != CURLE_OK)
    return Fail("cannot reach ", url, ": ", curl_easy_strerror(outcome));
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status != 200) return Fail(url, " answered ", status, " ", Quote(Join(ElementsOf(body, "Code"), " ")));
  return body;
}

}  // namespace proofbox::store
