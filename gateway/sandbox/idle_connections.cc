#include "gateway/sandbox/idle_connections.h"

#include <algorithm>

namespace proofbox::gateway {
namespace {

constexpr std::size_t kMost = 256;
constexpr std::ptrdiff_t kMostToOnePod = 4;
constexpr Duration kLongestIdle = 1min;

}  // namespace

void IdleConnections::Keep(const std::string& pod_uid, wire::runner::ChannelPtr channel) {
  std::erase_if(newest_first_, [](const Entry& each) { return each.channel->stream().closed(); });
  io::Stream& stream = channel->stream();
  // After a large transfer, both ends have either grown their buffers or fixed them at a small size.
  const bool is_as_new = stream.bytes_read() + stream.bytes_written() < io::kSmallTransfer / 2;
  if (!is_as_new || std::ranges::count(newest_first_, pod_uid, &Entry::pod_uid) >= kMostToOnePod) return stream.Close();
  stream.CloseAfter(kLongestIdle);
  newest_first_.push_front({pod_uid, std::move(channel)});
  if (newest_first_.size() > kMost) newest_first_.pop_back();
}

wire::runner::ChannelPtr IdleConnections::Take(const std::string& pod_uid) {
  const auto found = std::ranges::find(newest_first_, pod_uid, &Entry::pod_uid);
  if (found == newest_first_.end()) return nullptr;
  wire::runner::ChannelPtr channel = std::move(found->channel);
  newest_first_.erase(found);
  return channel;
}

}  // namespace proofbox::gateway
