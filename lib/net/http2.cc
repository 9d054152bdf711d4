#include "lib/net/http2.h"

#include <array>
#include <unordered_map>
#include <utility>

#include "lib/net/http2_stream.h"

namespace proofbox::net {
namespace {

constexpr std::int32_t kConnectionWindow = 128 * kLargeWindow;
constexpr int kMostResetsInASecond = 256;
constexpr std::size_t kMostQueuedFrames = 2048;
constexpr std::size_t kLargestWrite = 256 << 10;

std::string_view AsText(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

bool EndsStream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

class Session : public Http2Session, public std::enable_shared_from_this<Session> {
 public:
  Session(io::StreamPtr connection, Http2Handlers handlers, bool tls)
      : connection_(std::move(connection)),
        handlers_(std::move(handlers)),
        is_server_(handlers_.on_request),
        tls_(tls) {
    nghttp2_option* options = nullptr;
    if (nghttp2_option_new(&options) != 0) throw std::bad_alloc();
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, 2 * kLongestHead);
    const int made =
        (is_server_ ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&library_, Callbacks(), this, options);
    nghttp2_option_del(options);
    if (made != 0) throw std::bad_alloc();
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override { nghttp2_session_del(library_); }

  void Start() {
    const nghttp2_settings_entry no_push{NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
    const nghttp2_settings_entry few_streams{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, handlers_.most_streams};
    const std::array<nghttp2_settings_entry, 3> settings = {{is_server_ ? few_streams : no_push,
                                                             {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kSmallWindow},
                                                             {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kLongestHead}}};
    nghttp2_submit_settings(library_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    // Each stream's own window bounds what is held, so that a slow stream does not stall the others.
    nghttp2_session_set_local_window_size(library_, NGHTTP2_FLAG_NONE, 0, kConnectionWindow);
    Wake(nullptr);
    Read();
  }

  bool accepts_streams() const override {
    return !closed_ && !draining_ && nghttp2_session_check_request_allowed(library_) != 0 &&
           streams_.size() < nghttp2_session_get_remote_settings(library_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  }

  HttpStreamPtr OpenStream() override {
    return std::make_shared<Http2Stream>(connection_->loop(), weak_from_this(), 0);
  }

  void AllowStreams(std::uint32_t most) override {
    const nghttp2_settings_entry setting{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most};
    nghttp2_submit_settings(library_, NGHTTP2_FLAG_NONE, &setting, 1);
    Wake(nullptr);
  }

  void Drain() override {
    if (std::exchange(draining_, true)) return;
    if (is_server_) {
      nghttp2_submit_goaway(library_, NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(library_),
                            NGHTTP2_NO_ERROR, nullptr, 0);
    }
    Wake(nullptr);
  }

  nghttp2_session* library() const override { return library_; }
  bool is_server() const override { return is_server_; }
  bool tls() const override { return tls_; }

  void Adopt(std::int32_t id, Http2StreamPtr stream) override {
    if (closed_) return stream->OnClosed(NGHTTP2_REFUSED_STREAM, "the connection has closed");
    streams_.emplace(id, std::move(stream));
  }

  void Wake(Http2StreamPtr stream) override {
    if (stream) awake_.push_back(std::move(stream));
    if (!std::exchange(turn_due_, true)) connection_->loop().Post([self = shared_from_this()] { self->Turn(); });
  }

 private:
  static Session& Of(void* session) { return *static_cast<Session*>(session); }

  static const nghttp2_session_callbacks* Callbacks() {
    static const nghttp2_session_callbacks* const kCallbacks = [] {
      nghttp2_session_callbacks* all = nullptr;
      if (nghttp2_session_callbacks_new(&all) != 0) throw std::bad_alloc();
      nghttp2_session_callbacks_set_on_begin_headers_callback(
          all, [](auto*, auto* frame, void* self) { return Of(self).OnBeginHeaders(*frame); });
      nghttp2_session_callbacks_set_on_header_callback(
          all, [](auto*, auto* frame, auto* name, auto name_size, auto* value, auto value_size, auto, void* self) {
            return Of(self).OnHeader(frame->hd.stream_id, AsText(name, name_size), AsText(value, value_size));
          });
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
          all, [](auto*, auto, auto id, auto* data, auto size, void* self) {
            return Of(self).OnData(id, AsText(data, size));
          });
      nghttp2_session_callbacks_set_on_frame_recv_callback(
          all, [](auto*, auto* frame, void* self) { return Of(self).OnReceived(*frame); });
      nghttp2_session_callbacks_set_on_frame_send_callback(
          all, [](auto*, auto* frame, void* self) { return Of(self).OnSent(*frame); });
      nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(
          all, [](auto*, auto*, int, void* self) { return Of(self).CountReset(); });
      nghttp2_session_callbacks_set_on_stream_close_callback(
          all, [](auto*, auto id, auto error, void* self) { return Of(self).OnStreamClosed(id, error); });
      return all;
    }();
    return kCallbacks;
  }

  Http2StreamPtr Find(std::int32_t id) const {
    const auto found = streams_.find(id);
    return found == streams_.end() ? nullptr : found->second;
  }

  // What a callback gives to stop the library reading.
  int Flooded(std::string how) {
    violation_ = std::move(how);
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  int TooManyHeaders() {
    return Flooded(Cat("its headers are longer than ", kLongestHead, " bytes, or more than ", kMostHeaders));
  }

  // A stream that is reset costs its peer nothing, and does not count towards the limit of open ones.
  int CountReset() {
    if (Since(resets_since_) > 1s) std::tie(resets_since_, resets_) = std::pair(SteadyTime(), 0);
    if (!is_server_ || ++resets_ <= kMostResetsInASecond) return 0;
    return Flooded(Cat("more than ", kMostResetsInASecond, " of its streams were reset or refused in a second"));
  }

  int OnBeginHeaders(const nghttp2_frame& frame) {
    if (frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST)
      Adopt(frame.hd.stream_id,
            std::make_shared<Http2Stream>(connection_->loop(), weak_from_this(), frame.hd.stream_id));
    return 0;
  }

  int OnHeader(std::int32_t id, std::string_view name, std::string_view value) {
    const Http2StreamPtr stream = Find(id);
    return !stream || stream->OnHeader(name, value) ? 0 : TooManyHeaders();
  }

  int OnData(std::int32_t id, std::string_view data) {
    if (const Http2StreamPtr stream = Find(id)) stream->OnData(data);
    return nghttp2_session_consume_connection(library_, data.size());
  }

  int OnReceived(const nghttp2_frame& frame) {
    if (frame.hd.type == NGHTTP2_RST_STREAM) return CountReset();
    Http2StreamPtr stream = Find(frame.hd.stream_id);
    if (!stream) return 0;
    if (frame.hd.type == NGHTTP2_HEADERS && !stream->OnHeadersEnd()) return TooManyHeaders();
    if (EndsStream(frame)) stream->OnPeerFinished();
    Wake(std::move(stream));
    return 0;
  }

  int OnSent(const nghttp2_frame& frame) {
    if (frame.hd.type == NGHTTP2_GOAWAY && frame.goaway.error_code != NGHTTP2_NO_ERROR && violation_.empty())
      violation_ = Cat(nghttp2_http2_strerror(frame.goaway.error_code), ": ",
                       AsText(frame.goaway.opaque_data, frame.goaway.opaque_data_len));
    Http2StreamPtr stream = EndsStream(frame) ? Find(frame.hd.stream_id) : nullptr;
    if (!stream) return 0;
    stream->OnOwnEndSent();
    Wake(std::move(stream));
    // The response is whole, so the rest of the request is not wanted.
    if (is_server_ && nghttp2_session_get_stream_remote_close(library_, frame.hd.stream_id) == 0)
      nghttp2_submit_rst_stream(library_, NGHTTP2_FLAG_NONE, frame.hd.stream_id, NGHTTP2_NO_ERROR);
    return 0;
  }

  int OnStreamClosed(std::int32_t id, std::uint32_t error) {
    if (auto ended = streams_.extract(id)) {
      ended.mapped()->OnClosed(error, error == NGHTTP2_NO_ERROR ? "" : Cat("HTTP/2 ", nghttp2_http2_strerror(error)));
      Wake(std::move(ended.mapped()));
    }
    return 0;
  }

  void Read() {
    connection_->ReadSome([self = shared_from_this()](const Result<std::string_view>& data) {
      if (self->closed_) return;
      data && !data->empty() ? self->Take(*data) : self->Close(data ? "" : data.error());
    });
  }

  void Take(std::string_view data) {
    turn_due_ = true;
    const ssize_t taken =
        nghttp2_session_mem_recv(library_, reinterpret_cast<const std::uint8_t*>(data.data()), data.size());
    if (taken < 0 && violation_.empty()) violation_ = nghttp2_strerror(static_cast<int>(taken));
    if (nghttp2_session_get_outbound_queue_size(library_) > kMostQueuedFrames)
      violation_ = "it does not read the frames that it asks for";
    if (violation_.empty()) {
      Read();
    } else {
      nghttp2_session_terminate_session(library_, NGHTTP2_ENHANCE_YOUR_CALM);
      Send();
      Close(violation_);
    }
    Turn();
  }

  void Turn() {
    turn_due_ = true;
    do {
      for (const Http2StreamPtr& stream : std::exchange(awake_, {})) Notify(stream);
      if (!closed_) Send();
      if (!closed_ && IsOver()) Close(violation_);
    } while (!awake_.empty());
    turn_due_ = false;
  }

  void Notify(const Http2StreamPtr& stream) const {
    if (auto request = is_server_ ? stream->TakeRequest() : std::nullopt)
      handlers_.on_request(stream, std::move(*request), stream->has_body());
    stream->Notify();
  }

  // The library is asked for more only while the connection takes it, which holds back the streams' writers.
  void Send() {
    thread_local std::string out;
    while (connection_->unsent() == 0) {
      out.clear();
      const std::uint8_t* frame = nullptr;
      for (ssize_t size = 0; out.size() < kLargestWrite && (size = nghttp2_session_mem_send(library_, &frame)) > 0;)
        out += AsText(frame, size);
      if (out.empty()) return;
      connection_->Write(out);
    }
    connection_->WhenSent([self = shared_from_this()] { self->Wake(nullptr); });
  }

  bool IsOver() const {
    const bool done = (nghttp2_session_want_read(library_) == 0 || (draining_ && streams_.empty())) &&
                      nghttp2_session_want_write(library_) == 0;
    return !connection_->writable() || (done && connection_->unsent() == 0);
  }

  void Close(const std::string& why) {
    closed_ = true;
    connection_->Finish();
    for (auto& [id, stream] : std::exchange(streams_, {})) {
      stream->OnClosed(NGHTTP2_INTERNAL_ERROR, why);
      Wake(std::move(stream));
    }
    if (handlers_.on_closed) handlers_.on_closed(violation_);
  }

  const io::StreamPtr connection_;
  const Http2Handlers handlers_;
  const bool is_server_, tls_;
  nghttp2_session* library_ = nullptr;
  std::unordered_map<std::int32_t, Http2StreamPtr> streams_;
  std::vector<Http2StreamPtr> awake_;
  std::string violation_;
  Instant resets_since_;
  int resets_ = 0;
  bool turn_due_ = false, draining_ = false, closed_ = false;
};

Http2ConnectionPtr Start(io::StreamPtr connection, Http2Handlers handlers, bool tls) {
  const auto session = std::make_shared<Session>(std::move(connection), std::move(handlers), tls);
  session->Start();
  return session;
}

}  // namespace

Http2ConnectionPtr ServeHttp2(io::StreamPtr client, Http2Handlers handlers) {
  return Start(std::move(client), std::move(handlers), false);
}

Http2ConnectionPtr ConnectHttp2(io::StreamPtr server, bool tls) { return Start(std::move(server), {}, tls); }

}  // namespace proofbox::net
