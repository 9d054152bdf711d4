#include "lib/wire/blocking_link.h"

#include "lib/net/shared_key_tls.h"
#include "lib/wire/inbound.h"

namespace proofbox::wire {

BlockingLink::BlockingLink(const std::stop_token& stop, Duration silence)
    : silence_(silence), stop_(stop), on_stop_(stop, [this] {
        loop_.Post([this] {
          if (stream_) stream_->Close("it was called off");
        });
      }) {}

void BlockingLink::Await(const std::function<void(const io::Callback& done)>& start) {
  if (stream_) stop_.stop_requested() ? stream_->Close("it was called off") : stream_->CloseAfter(silence_);
  start([this] { loop_.Stop(); });
  loop_.Run();
}

Result<> BlockingLink::Dial(const Endpoint& server) {
  Result<> outcome;
  Await([&](const io::Callback& done) {
    io::Dial(loop_, server, kTimeToDialGuard, [&, done](const Result<io::StreamPtr>& dialled) {
      outcome = dialled.map([this](const io::StreamPtr& stream) { stream_ = stream; });
      done();
    });
  });
  return outcome;
}

Result<> BlockingLink::Connect(const Endpoint& server, const std::string& key) {
  Result<> outcome = Dial(server);
  if (!outcome) return outcome;
  Await([&](const io::Callback& done) {
    net::ConnectWithKey(stream_, "proofbox", key, [&outcome, done](const auto& secured) {
      if (!secured) outcome = Fail("the TLS handshake failed");
      done();
    });
  });
  return outcome;
}

Result<> BlockingLink::ConnectToGuard(const GuardAddress& guard, const std::string& target) {
  const auto address = IpAddress::Parse(guard.ip);
  if (!address) return Fail("the pod has no address");
  Result<> outcome = Dial({*address, kInboundPort});
  if (!outcome) return Fail("its guard does not answer: ", outcome.error());
  Await([&](const io::Callback& done) {
    AskGuardFor(stream_, guard.key, target, [&outcome, done](const Result<>& accepted) {
      outcome = accepted;
      done();
    });
  });
  return outcome;
}

Result<> BlockingLink::Write(std::string_view bytes) {
  stream_->Write(bytes);
  if (stream_->unsent() > 0) Await([this](const io::Callback& done) { stream_->WhenSent(done); });
  if (!stream_->writable() || stop_.stop_requested()) return Fail("the connection was lost");
  return {};
}

Result<std::string> BlockingLink::ReadLine(std::size_t limit) {
  Result<std::string> line;
  Await([&](const io::Callback& done) {
    stream_->ReadUntil("\n", limit, [&line, done](Result<std::string> read) {
      line = std::move(read);
      done();
    });
  });
  return line;
}

Result<std::string_view> BlockingLink::Read(std::size_t most) {
  Result<> outcome;
  Await([&](const io::Callback& done) {
    stream_->ReadSome([&, done](const Result<std::string_view>& read) {
      outcome = read.map([this](std::string_view bytes) { received_ = bytes; });
      done();
    });
  });
  if (!outcome || received_.empty()) return Fail(outcome ? "the peer closed the connection" : outcome.error());
  const std::string_view all = received_;
  if (all.size() > most) stream_->Unread(all.substr(most));
  return all.substr(0, most);
}

}  // namespace proofbox::wire
