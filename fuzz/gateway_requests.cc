// What a client can send the gateway, past the HTTP parsers that have targets of their own, and a runner's listings.

#include <nlohmann/json.hpp>

#include "fuzz/fuzz.h"
#include "gateway/http/gunzip.h"
#include "gateway/http/multipart.h"
#include "gateway/http/query.h"
#include "gateway/lifecycle/describe.h"
#include "gateway/router.h"
#include "gateway/sandbox/preview_headers.h"
#include "gateway/sandbox/rpc.h"

namespace proofbox::gateway {
namespace {

std::string ReadForm(std::string_view form, std::size_t piece_size) {
  MultipartReader reader("b");
  std::string seen;
  for (std::size_t at = 0; at < form.size(); at += piece_size) {
    reader.Feed(form.substr(at, piece_size));
    while (const auto event = reader.Next())
      seen += event->kind == MultipartReader::Event::Kind::kData ? event->text : "|" + event->text;
  }
  return seen;
}

void TryForm(std::string_view text) {
  const std::string form = Cat("--b\r\n", text);
  Require(ReadForm(form, 3) == ReadForm(form, form.size()));
}

void TryGzip(std::string_view text) {
  Gunzip gunzip;
  gunzip.Feed(Cat(std::string_view("\x1f\x8b\x08\0\0\0\0\0\0\0", 10), text));
  while (!gunzip.Next().empty()) {
  }
}

void TryEnvelopes(std::string_view text) {
  while (const auto message = TakeEnvelope(text)) Require(Envelope(*message).size() == message->size() + 5);
}

void TryListQuery(std::string_view text) {
  SelectPage(Json::parse(R"([{"metadata": {"a": "b"}, "state": "running"}])"), ParseQuery(text), true);
}

void TryHeaders(std::string_view text) {
  net::HttpHead head{.target = "/"};
  for (const char* name : {"Host", "Cookie", "Set-Cookie", "E2b-Sandbox-Id"}) head.Set(name, std::string(text));
  Require(UsableTokensOf(RequestForSandbox(head, Tokens({"1.key"}))).empty());
  HeaderParameter(text, "boundary");
  ConfineResponse(head, true);
  Tokens({"1.key"}).Check(TokenUse::kCommands, "id", text);
  AddressOf(head, "test");
}

void TryNetwork(std::string_view text) {
  static const Json kPolicy = Json::parse(R"({"egress": [{"hosts": ["*.a.test", "b.test"], "credential": "c"}],
    "credentials": [{"name": "c", "perSandbox": true, "inject": {"basicAuthUser": "u"}}]})");
  const std::string entry(text);
  const Json as_entry = {{"allowOut", {entry}},
                         {"rules", {{"b.test", {{{"transform", {{"headers", {{"Authorization", entry}}}}}}}}}}};
  for (const Json& body : {ParseJson(text).value_or(Json()), as_entry}) {
    Fields fields(body);
    const NetworkOptions options = ReadNetworkOptions(fields, std::nullopt);
    EgressFor(options, kPolicy);
    CredentialsFor(options, kPolicy);
    fields.RefuseOthers();
  }
}

void TryListing(std::string_view text) { ParseLines(text); }

}  // namespace
}  // namespace proofbox::gateway

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace proofbox::gateway;
  for (const auto read : {TryForm, TryGzip, TryEnvelopes, TryListQuery, TryHeaders, TryNetwork, TryListing}) {
    try {
      read(proofbox::AsText(data, size));
    } catch (const Refusal&) {  // the only failure that is allowed
    }
  }
  return 0;
}
