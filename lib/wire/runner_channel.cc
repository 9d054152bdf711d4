#include "lib/wire/runner_channel.h"

namespace proofbox::wire::runner {

void Channel::Read(std::function<void(Result<Message>)> done) {
  std::string_view rest = std::string_view(received_).substr(taken_);
  auto frame = TakeFrame(rest, largest_payload_);
  taken_ = received_.size() - rest.size();
  if (!frame || *frame) {
    Result<Message> message = frame ? Result<Message>(std::move(*frame).value_or(Unknown())) : Fail(frame.error());
    return stream_->loop().Post([self = shared_from_this(), done = std::move(done),
                                 message = std::move(message)]() mutable { done(std::move(message)); });
  }
  if (std::exchange(taken_, 0) > 0) received_ = std::string(rest);
  stream_->ReadSome([self = shared_from_this(), done = std::move(done)](const Result<std::string_view>& data) {
    if (!data || data->empty()) return done(Fail(data ? "the peer closed the connection" : data.error()));
    self->received_ += *data;
    self->Read(done);
  });
}

}  // namespace proofbox::wire::runner
