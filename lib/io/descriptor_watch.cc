#include "lib/io/descriptor_watch.h"

#include "lib/io/asio.h"

#include <boost/asio/posix/stream_descriptor.hpp>

namespace proofbox::io {

struct DescriptorWatch::Watched : std::enable_shared_from_this<Watched> {
  Watched(Loop& loop, Descriptor owned) : descriptor(loop.context(), owned.Release()) { descriptor.non_blocking(true); }

  void Await(asio::posix::descriptor_base::wait_type readiness, Callback callback) {
    descriptor.async_wait(readiness, [weak = weak_from_this(), callback = std::move(callback)](ErrorCode) {
      if (!weak.expired()) callback();
    });
  }

  asio::posix::stream_descriptor descriptor;
};

DescriptorWatch::DescriptorWatch(Loop& loop, Descriptor descriptor)
    : watched_(std::make_shared<Watched>(loop, std::move(descriptor))) {}

int DescriptorWatch::get() const { return watched_->descriptor.native_handle(); }

void DescriptorWatch::WhenReadable(Callback callback) {
  watched_->Await(asio::posix::descriptor_base::wait_read, std::move(callback));
}

void DescriptorWatch::WhenWritable(Callback callback) {
  watched_->Await(asio::posix::descriptor_base::wait_write, std::move(callback));
}

}  // namespace proofbox::io
