#include <gtest/gtest.h>
#include <zlib.h>

#include <nlohmann/json.hpp>

#include "gateway/http/connect.h"
#include "gateway/http/fields.h"
#include "gateway/http/gunzip.h"
#include "gateway/http/multipart.h"
#include "gateway/http/query.h"
#include "gateway/limits.h"
#include "gateway/router.h"
#include "tests/gateway/refusals.h"
#include "tests/support/text.h"

namespace proofbox::gateway {
namespace {

std::string ReadForm(std::string_view form, std::size_t piece_size) {
  MultipartReader reader("edge");
  std::string seen;
  for (std::size_t at = 0; at < form.size(); at += piece_size) {
    reader.Feed(form.substr(at, piece_size));
    while (const auto event = reader.Next()) {
      using enum MultipartReader::Event::Kind;
      seen += event->kind == kData       ? event->text
              : event->kind == kPartEnds ? ">"
                                         : Cat("<", event->field, " ", event->text, ":");
    }
  }
  return seen + (reader.done() ? "" : " unfinished");
}

TEST(MultipartReader, GivesTheSameHoweverTheFormIsCut) {
  const std::string form =
      "ignored\r\n--edge\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a; b%22.txt\"\r\n\r\n"
      "one\r\n--edg\r\n\r\n--edge\r\ncontent-disposition: form-data; filename=c\\d; name=file\r\nX: "
      "y\r\n\r\n\r\n--edge--\r\n";
  for (std::size_t size = 1; size <= form.size(); ++size)
    ASSERT_EQ(ReadForm(form, size), "<file a; b%22.txt:one\r\n--edg\r\n><file c\\d:>") << size;
  EXPECT_TRUE(ReadForm(form.substr(0, 120), 7).ends_with(" unfinished"));
}

TEST(MultipartReader, RefusesEndlessHeadersEarly) {
  EXPECT_TRUE(Contains(RefusalOf([] { ReadForm("--edge\r\n" + std::string(20'000, 'x'), 1000); }), "bytes of headers"));
}

std::string Gzipped(std::string plain) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

TEST(Gunzip, UnpacksEveryMemberInSmallPieces) {
  Gunzip gunzip;
  gunzip.Feed(Gzipped(std::string(8 << 20, 'a')) + Gzipped("end"));
  std::string plain;
  for (std::string piece; !(piece = gunzip.Next()).empty(); plain += piece) ASSERT_LE(piece.size(), 128U << 10);
  EXPECT_TRUE(gunzip.done());
  EXPECT_TRUE(plain == std::string(8 << 20, 'a') + "end");
}

TEST(Gunzip, KnowsWhatIsCutShortOrNotGzip) {
  Gunzip cut, wrong;
  cut.Feed(Gzipped("abc").substr(0, 15));
  while (!cut.Next().empty()) {
  }
  EXPECT_FALSE(cut.done());
  wrong.Feed("plain text");
  EXPECT_EQ(RefusalOf([&] { wrong.Next(); }), "400 the body is not valid gzip");
}

TEST(ParseQuery, DecodesAndRefusesBadEscapes) {
  EXPECT_EQ(ParseQuery("a=1+2%2B%C3%A9&b&a=other&"), (StringMap{{"a", "1 2+é"}, {"b", ""}}));
  for (const char* bad : {"a=%", "a=%4", "a=%zz", "a=%-1"})
    EXPECT_NE(RefusalOf([bad] { ParseQuery(bad); }), "accepted") << bad;
}

TEST(TakeEnvelope, RefusesALargeMessageByItsLengthAlone) {
  const std::string two = Envelope("{}") + Envelope("[1]").substr(0, 6);
  std::string_view rest = two;
  EXPECT_EQ(TakeEnvelope(rest), "{}");
  EXPECT_EQ(TakeEnvelope(rest), std::nullopt);
  const std::string prefix = Envelope(std::string(limit::kMessage + 1, ' ')).substr(0, 5);
  rest = prefix;
  EXPECT_TRUE(RefusalOf([&] { TakeEnvelope(rest); }).starts_with("413"));
}

TEST(Fields, NamesAMemberOfTheWrongTypeAndOneThatIsNotServed) {
  const Json body = Json::parse(R"({"a": {"n": 1e30}, "off": false, "none": null, "empty": [], "iam": {"x": 1}})");
  Fields fields(body);
  EXPECT_EQ(RefusalOf([&] { fields.Object("a").Integer("n", 0, 9); }), "400 a.n must be a whole number from 0 to 9");
  EXPECT_TRUE(Contains(RefusalOf([&] { fields.RefuseOthers(); }), R"(does not support "iam")"));
  fields.Raw("iam");
  EXPECT_EQ(RefusalOf([&] { fields.RefuseOthers(); }), "accepted");
}

TEST(AddressOf, APreviewHostWinsOverHeaders) {
  const auto address = [](const std::string& host, const net::Headers& more = {}) {
    net::HttpHead request{.target = "/", .headers = more};
    request.Set("Host", host);
    const auto found = AddressOf(request, "boxes.test:8443");
    return found ? Cat(found->id, " ", found->port, found->is_in_host ? " host" : "") : "api";
  };
  const net::Headers headers = {{"E2b-Sandbox-Id", "other"}, {"E2b-Sandbox-Port", "49983"}};
  EXPECT_EQ(address("3000-ABC.boxes.test.:8443", headers), "abc 3000 host");
  EXPECT_EQ(address("api-1.boxes.test", headers), "other 49983");
  EXPECT_EQ(address("3000-abc.otherboxes.test"), "api");
  EXPECT_TRUE(RefusalOf([&] { address("70000-abc.boxes.test"); }).starts_with("400"));
}

}  // namespace
}  // namespace proofbox::gateway
