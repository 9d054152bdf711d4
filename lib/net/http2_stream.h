#pragma once

// For http2.cc alone.

#include <nghttp2/nghttp2.h>

#include "lib/net/http2.h"

namespace proofbox::net {

// What a peer may send on a stream ahead of its reader, at first and once it has been allowed to grow.
inline constexpr std::int32_t kSmallWindow = 128 << 10, kLargeWindow = 2 << 20;

class Http2Stream;
using Http2StreamPtr = std::shared_ptr<Http2Stream>;

// What a stream needs of its connection.
class Http2Session : public Http2Connection {
 public:
  virtual nghttp2_session* library() const = 0;
  virtual bool is_server() const = 0;
  virtual bool tls() const = 0;
  virtual void Adopt(std::int32_t id, Http2StreamPtr stream) = 0;
  // Soon, and never within a call of the library's, it notifies the stream and sends what there is to send.
  virtual void Wake(Http2StreamPtr stream) = 0;
};

// The library's callbacks only note things here. The stream's user hears of them in Notify.
class Http2Stream : public HttpStream, public std::enable_shared_from_this<Http2Stream> {
 public:
  Http2Stream(io::Loop& loop, std::weak_ptr<Http2Session> session, std::int32_t id)
      : loop_(loop), session_(std::move(session)), id_(id) {}

  void Read(Reader reader) override;
  void Write(HttpPart part) override;
  bool writable() const override { return !closed_; }
  void WhenSent(io::Callback callback) override;
  void Interrupt(const Interruption& ending) override;
  void Close() override;
  bool keeps_connection() const override { return true; }
  io::StreamPtr connection() const override { return nullptr; }
  void AskBeforeGrowing(std::function<bool()> may_grow) override { may_grow_ = std::move(may_grow); }
  std::size_t buffered() const override { return incoming_.size() + outgoing_.size(); }
  std::uint64_t bytes_read() const override { return bytes_read_; }
  std::uint64_t bytes_written() const override { return bytes_written_; }

  // These two give false once the peer has sent too many headers.
  bool OnHeader(std::string_view name, std::string_view value);
  bool OnHeadersEnd();
  void OnData(std::string_view data);
  void OnPeerFinished() { peer_finished_ = true; }
  void OnOwnEndSent() { sent_all_ = true; }
  void OnClosed(std::uint32_t error, const std::string& why);
  // The library's source of DATA frames.
  ssize_t Produce(std::uint8_t* into, std::size_t room, std::uint32_t* flags);

  // A request that its handler has yet to be given.
  std::optional<HttpHead> TakeRequest();
  bool has_body() const { return !peer_finished_ || !incoming_.empty() || !trailers_.empty(); }
  void Notify();

 private:
  void SubmitHead(Http2Session& session, const HttpHead& head, bool bodiless);
  void Reset(std::uint32_t error);
  bool IsSent() const { return closed_ || (outgoing_.empty() && (sent_all_ || !ending_)); }
  void Deliver();
  void OpenWindow(std::size_t taken);

  io::Loop& loop_;
  const std::weak_ptr<Http2Session> session_;
  std::int32_t id_;  // 0 until a request has been submitted
  bool closed_ = false;
  std::uint64_t bytes_read_ = 0, bytes_written_ = 0;

  HttpHead block_;  // the headers that are arriving
  std::size_t block_size_ = 0;
  std::vector<HttpHead> heads_;
  std::string incoming_;
  Headers trailers_;
  bool has_final_head_ = false, peer_finished_ = false, last_delivered_ = false;
  std::optional<Interruption> interruption_;
  std::function<bool()> may_grow_;
  Reader reader_;

  std::string outgoing_;
  std::size_t outgoing_from_ = 0;
  Headers outgoing_trailers_;
  bool ending_ = false, sent_all_ = false;
  io::Callback when_sent_;
};

}  // namespace proofbox::net
