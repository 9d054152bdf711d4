#include "lib/net/http_parser.h"

// clang-format off
#include <utility>  // Boost 1.74 uses it without including it
// clang-format on

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace proofbox::net {

namespace http = boost::beast::http;
using ErrorCode = boost::beast::error_code;
using Text = boost::beast::string_view;

struct HttpParser::State {
  virtual ~State() = default;
  virtual std::size_t Put(std::string_view data, ErrorCode& error) = 0;

  HttpHead head;
  Headers trailers;
  Framing framing{};
  bool has_head = false, done = false, keep_alive = false;
  std::size_t head_size = 0;
  std::string pending;  // the start of a line
  std::string* body = nullptr;
};

template <bool kIsRequest>
class HttpParser::Reader : public State, http::basic_parser<kIsRequest> {
 public:
  explicit Reader(bool bodiless) {
    this->header_limit(kLongestHead);
    this->body_limit(UINT64_MAX);
    this->skip(bodiless);
    head.headers.reserve(16);
  }

  std::size_t Put(std::string_view data, ErrorCode& error) override {
    const std::size_t used = this->put(boost::asio::const_buffer(data.data(), data.size()), error);
    done = this->is_done();
    if (has_head || !this->is_header_done()) return used;
    has_head = true;
    framing = done               ? Framing::kNoBody
              : this->chunked()  ? Framing::kChunked
              : this->need_eof() ? Framing::kUntilClose
                                 : Framing::kLength;
    State::keep_alive = http::basic_parser<kIsRequest>::keep_alive();
    return used;
  }

 private:
  void on_request_impl(http::verb, Text method, Text target, int version, ErrorCode&) override {
    head.method.assign(method.data(), method.size());
    head.target.assign(target.data(), target.size());
    head.is_1_0 = version < 11;
  }
  void on_response_impl(int status, Text reason, int version, ErrorCode& error) override {
    if (status < 100) error = http::error::bad_status;
    head.status = status;
    head.reason.assign(reason.data(), reason.size());
    head.is_1_0 = version < 11;
  }
  void on_field_impl(http::field, Text name, Text value, ErrorCode& error) override {
    Headers& fields = has_head ? trailers : head.headers;
    fields.push_back({std::string(name), std::string(value)});
    if (fields.size() > kMostHeaders) error = http::error::header_limit;
  }
  void on_header_impl(ErrorCode& error) override {
    const auto codings = head.Tokens("transfer-encoding");
    const auto lengths = head.All("content-length");
    if (head.Tokens("connection").size() > kMostHeaders) {
      error = http::error::header_limit;
    } else if (lengths.size() + codings.size() > 1 || (!lengths.empty() && !ParseUnsigned(lengths[0]))) {
      error = http::error::bad_content_length;
    } else if (!codings.empty() && (codings[0] != "chunked" || head.is_1_0)) {
      error = http::error::bad_transfer_encoding;
    }
  }
  std::size_t on_body_impl(Text piece, ErrorCode&) override {
    body->append(piece.data(), piece.size());
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text piece, ErrorCode& error) override {
    return on_body_impl(piece, error);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, ErrorCode&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, ErrorCode&) override {}
  void on_finish_impl(ErrorCode&) override {}
};

HttpParser::HttpParser(Kind kind) {
  if (kind == Kind::kRequest) {
    state_ = std::make_unique<Reader<true>>(false);
  } else {
    state_ = std::make_unique<Reader<false>>(kind == Kind::kResponseToHead);
  }
}
HttpParser::HttpParser(HttpParser&&) noexcept = default;
HttpParser& HttpParser::operator=(HttpParser&&) noexcept = default;
HttpParser::~HttpParser() = default;

Result<> HttpParser::Feed(std::string_view& input, std::string& body) {
  State& state = *state_;
  state.body = &body;
  const bool had_head = state.has_head;
  std::string joined = std::exchange(state.pending, {});
  std::string_view data = joined.empty() ? input : joined.append(input);
  ErrorCode error;
  while (!data.empty() && !error && !state.done && state.has_head == had_head)
    data.remove_prefix(state.Put(data, error));

  const bool incomplete = error == http::error::need_more;
  const std::size_t used = input.size() - (incomplete ? 0 : std::min(data.size(), input.size()));
  if (!had_head) state.head_size += used;
  if (error == http::error::header_limit || state.head_size > kLongestHead ||
      (incomplete && data.size() > kLongestHead)) {
    return Fail("its headers are longer than ", kLongestHead, " bytes, or more than ", kMostHeaders);
  }
  if (error == http::error::bad_content_length || error == http::error::bad_transfer_encoding) {
    return Fail("its Content-Length and Transfer-Encoding do not give one body length");
  }
  if (error && !incomplete) return Fail("it is not HTTP/1: ", error.message());
  if (incomplete) state.pending = data;
  input.remove_prefix(used);
  return {};
}

bool HttpParser::has_head() const { return state_->has_head; }
bool HttpParser::done() const { return state_->done; }
HttpHead& HttpParser::head() { return state_->head; }
HttpParser::Framing HttpParser::framing() const { return state_->framing; }
bool HttpParser::keep_alive() const { return state_->keep_alive; }
Headers& HttpParser::trailers() { return state_->trailers; }

bool MayBeginRequest(std::string_view bytes) {
  const std::string_view method = bytes.substr(0, bytes.find(' '));
  return std::ranges::all_of(method, [](unsigned char c) { return std::isalpha(c) != 0 || c == '-' || c == '_'; });
}

std::string_view ReasonOf(unsigned status) {
  const Text words = obsolete_reason(http::int_to_status(status));
  return {words.data(), words.size()};
}

}  // namespace proofbox::net
