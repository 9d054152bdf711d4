#include "supervisor/proxy/pool.h"

namespace proofbox::supervisor {
namespace {

constexpr std::size_t kMostIdlePerPod = 64;

void Discard(const Origin& origin) { origin.http2 ? origin.http2->Drain() : origin.stream->Close(); }

bool IsUsable(const Origin& origin) {
  return origin.http2 ? origin.http2->accepts_streams() : !origin.stream->closed();
}

}  // namespace

void Pool::Put(const std::string& pod, const RequestTarget& asked, Origin origin) {
  // Whatever comes now, data or the end, answers no request.
  if (!origin.http2) origin.stream->ReadSome([stream = origin.stream](const auto&) { stream->Close(); });
  std::list<Idle>& idle = by_pod_[pod];
  idle.push_front({{asked.url.target, asked.url.tls}, asked.http2, std::move(origin), SteadyTime()});
  if (idle.size() <= kMostIdlePerPod) return;
  Discard(idle.back().origin);
  idle.pop_back();
}

std::optional<Origin> Pool::Take(const std::string& pod, const RequestTarget& asked, Duration longest_idle) {
  std::list<Idle>& idle = by_pod_[pod];
  const policy::Url& url = asked.url;
  const auto found = std::ranges::find_if(idle, [&](const Idle& each) {
    return each.url.tls == url.tls && each.url.target.port == url.target.port &&
           each.url.target.host.text == url.target.host.text && each.for_http2 == asked.http2 && IsUsable(each.origin);
  });
  if (found == idle.end()) return std::nullopt;
  if (found->origin.http2) {
    found->since = SteadyTime();
    idle.splice(idle.begin(), idle, found);
    return found->origin;
  }
  if (Since(found->since) > longest_idle) return std::nullopt;
  Origin origin = std::move(found->origin);
  idle.erase(found);
  return origin;
}

void Pool::DropIdleFor(Duration time) {
  for (auto& [pod, idle] : by_pod_) {
    for (; !idle.empty() && Since(idle.back().since) >= time; idle.pop_back()) Discard(idle.back().origin);
  }
  std::erase_if(by_pod_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace proofbox::supervisor
