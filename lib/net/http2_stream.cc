#include "lib/net/http2_stream.h"

#include <algorithm>
#include <utility>

namespace proofbox::net {
namespace {

constexpr std::size_t kMostUnreadHeads = 16;

// The library copies the text, and lowers the names' case.
class Fields {
 public:
  void Add(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    fields_.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
    text_size_ += name.size() + value.size();
  }

  void Add(const Headers& headers) {
    for (const auto& [name, value] : headers) {
      if (!SameName(name, "host") && !SameName(name, "connection")) Add(name, value);
    }
  }

  const nghttp2_nv* data() const { return fields_.data(); }
  std::size_t size() const { return fields_.size(); }
  std::size_t text_size() const { return text_size_; }

 private:
  std::vector<nghttp2_nv> fields_;
  std::size_t text_size_ = 0;
};

// The connection holds a stream for as long as the library has it.
ssize_t ProduceData(nghttp2_session* /*library*/, std::int32_t /*id*/, std::uint8_t* into, std::size_t room,
                    std::uint32_t* flags, nghttp2_data_source* source, void* /*session*/) {
  return static_cast<Http2Stream*>(source->ptr)->Produce(into, room, flags);
}

}  // namespace

bool Http2Stream::OnHeader(std::string_view name, std::string_view value) {
  bytes_read_ += name.size() + value.size();
  block_size_ += name.size() + value.size();
  const auto same_as = [this](std::string_view other) {
    return std::ranges::find(block_.headers, other, &Header::name);
  };
  if (name == ":method") {
    block_.method = value;
  } else if (name == ":path") {
    block_.target = value;
  } else if (name == ":status") {
    block_.status = static_cast<int>(ParseUnsigned(value).value_or(0));
  } else if (name == ":authority" || name == "host") {
    // If the two differ, the request has two Host headers, as its reader will find.
    if (const auto first = same_as("host"); first == block_.headers.end() || first->value != value)
      block_.headers.push_back({"host", std::string(value)});
  } else if (name == "cookie" && same_as(name) != block_.headers.end()) {
    same_as(name)->value.append("; ").append(value);  // HTTP/1 allows only one
  } else if (!name.starts_with(':')) {
    block_.headers.push_back({std::string(name), std::string(value)});
  }
  return block_size_ <= kLongestHead && block_.headers.size() <= kMostHeaders;
}

bool Http2Stream::OnHeadersEnd() {
  block_size_ = 0;
  HttpHead block = std::exchange(block_, {});
  if (has_final_head_) {
    trailers_ = std::move(block.headers);
    return true;
  }
  has_final_head_ = !block.is_interim();
  heads_.push_back(std::move(block));
  return heads_.size() <= kMostUnreadHeads;
}

void Http2Stream::OnData(std::string_view data) {
  bytes_read_ += data.size();
  incoming_ += data;
}

void Http2Stream::OnClosed(std::uint32_t error, const std::string& why) {
  closed_ = true;
  // A server that has answered may end a request early in this way. A client that does so has stopped listening.
  const auto session = session_.lock();
  const bool owes_response = session && session->is_server() && !sent_all_;
  if (error == NGHTTP2_NO_ERROR && peer_finished_ && !owes_response) return;
  interruption_ = {error == NGHTTP2_REFUSED_STREAM ? Interruption::Kind::kNotProcessed : Interruption::Kind::kReset,
                   why};
  // "No error" would tell the next peer that a part of a message is all of it.
  if (error != NGHTTP2_NO_ERROR) interruption_->http2_error = error;
}

std::optional<HttpHead> Http2Stream::TakeRequest() {
  if (heads_.empty() || closed_) return std::nullopt;
  last_delivered_ = !has_body();
  return std::move(std::exchange(heads_, {}).front());
}

void Http2Stream::Read(Reader reader) {
  reader_ = std::move(reader);
  const bool has_news = !heads_.empty() || !incoming_.empty() || (peer_finished_ && !last_delivered_) || interruption_;
  if (!has_news) return;
  // What has come can still be read after the connection has gone.
  const auto session = session_.lock();
  session ? session->Wake(shared_from_this()) : loop_.Post([self = shared_from_this()] { self->Notify(); });
}

void Http2Stream::Notify() {
  if (when_sent_ && IsSent()) std::exchange(when_sent_, {})();
  if (reader_) Deliver();
}

void Http2Stream::Deliver() {
  Received received;
  HttpPart& part = *received;
  std::string body;
  if (!heads_.empty()) {
    part.head = std::move(heads_.front());
    heads_.erase(heads_.begin());
  }
  if (!part.head || !part.head->is_interim()) {
    part.body = body = std::exchange(incoming_, {});
    part.last = peer_finished_ && !std::exchange(last_delivered_, true);
    if (part.last) part.trailers = std::move(trailers_);
    OpenWindow(body.size());
  }
  if (!part.head && part.body.empty() && !part.last) {
    if (!interruption_) return;
    received = tl::unexpected(*interruption_);
  }
  std::exchange(reader_, {})(received);
}

void Http2Stream::OpenWindow(std::size_t taken) {
  const auto session = session_.lock();
  if (!session || taken == 0) return;
  const bool grows = may_grow_ && bytes_read_ >= io::kSmallTransfer && std::exchange(may_grow_, {})();
  if (closed_) return;
  if (grows) nghttp2_session_set_local_window_size(session->library(), NGHTTP2_FLAG_NONE, id_, kLargeWindow);
  nghttp2_session_consume_stream(session->library(), id_, taken);
}

void Http2Stream::Write(HttpPart part) {
  const auto session = session_.lock();
  if (!session || closed_) return;
  const bool bodiless = part.last && part.body.empty() && part.trailers.empty();
  bytes_written_ += part.body.size();
  outgoing_ += part.body;
  outgoing_trailers_ = std::move(part.trailers);
  ending_ = part.last;
  part.head ? SubmitHead(*session, *part.head, bodiless) : void(nghttp2_session_resume_data(session->library(), id_));
  session->Wake(shared_from_this());
}

void Http2Stream::SubmitHead(Http2Session& session, const HttpHead& head, bool bodiless) {
  const std::string status = std::to_string(head.status);
  Fields fields;
  if (session.is_server()) {
    fields.Add(":status", status);
  } else {
    fields.Add(":method", head.method);
    fields.Add(":scheme", session.tls() ? "https" : "http");
    for (const std::string_view host : head.All("host")) fields.Add(":authority", host);
    fields.Add(":path", head.target);
  }
  fields.Add(head.headers);
  bytes_written_ += fields.text_size();

  const nghttp2_data_provider provider{{.ptr = this}, ProduceData};
  const nghttp2_data_provider* body = bodiless ? nullptr : &provider;
  nghttp2_session* library = session.library();
  const int outcome =
      !session.is_server() ? nghttp2_submit_request(library, nullptr, fields.data(), fields.size(), body, nullptr)
      : head.is_interim()
          ? nghttp2_submit_headers(library, NGHTTP2_FLAG_NONE, id_, nullptr, fields.data(), fields.size(), nullptr)
          : nghttp2_submit_response(library, id_, fields.data(), fields.size(), body);
  if (outcome < 0) return OnClosed(NGHTTP2_INTERNAL_ERROR, nghttp2_strerror(outcome));
  if (!session.is_server()) session.Adopt(id_ = outcome, shared_from_this());
}

ssize_t Http2Stream::Produce(std::uint8_t* into, std::size_t room, std::uint32_t* flags) {
  const std::size_t count = outgoing_.copy(reinterpret_cast<char*>(into), room, outgoing_from_);
  outgoing_from_ += count;
  if (outgoing_from_ < outgoing_.size()) return static_cast<ssize_t>(count);
  std::string().swap(outgoing_);
  outgoing_from_ = 0;
  const auto session = session_.lock();
  if (!ending_) {
    if (count > 0) session->Wake(shared_from_this());
    return count > 0 ? static_cast<ssize_t>(count) : ssize_t{NGHTTP2_ERR_DEFERRED};
  }
  *flags |= NGHTTP2_DATA_FLAG_EOF;
  if (!outgoing_trailers_.empty()) {
    Fields fields;
    fields.Add(outgoing_trailers_);
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    nghttp2_submit_trailer(session->library(), id_, fields.data(), fields.size());
  }
  return static_cast<ssize_t>(count);
}

void Http2Stream::WhenSent(io::Callback callback) {
  if (IsSent()) return callback();
  when_sent_ = std::move(callback);
}

void Http2Stream::Interrupt(const Interruption& ending) { Reset(ending.http2_error.value_or(NGHTTP2_INTERNAL_ERROR)); }

void Http2Stream::Close() { Reset(NGHTTP2_CANCEL); }

void Http2Stream::Reset(std::uint32_t error) {
  const auto session = session_.lock();
  if (!session || id_ == 0 || std::exchange(closed_, true)) return;
  nghttp2_submit_rst_stream(session->library(), NGHTTP2_FLAG_NONE, id_, error);
  session->Wake(shared_from_this());
}

}  // namespace proofbox::net
