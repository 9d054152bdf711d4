#include "supervisor/proxy/pool.h"

namespace proofbox::supervisor {
namespace {

constexpr std::size_t kMostIdlePerPod = 64;

}  // namespace

void Pool::Put(const std::string& pod, const policy::Url& url, Origin origin) {
  // Whatever comes now, data or the end, answers no request.
  origin.stream->ReadSome([stream = origin.stream](const auto&) { stream->Close(); });
  std::list<Idle>& idle = by_pod_[pod];
  idle.push_front({{url.target, url.tls}, std::move(origin), SteadyTime()});
  if (idle.size() <= kMostIdlePerPod) return;
  idle.back().origin.stream->Close();
  idle.pop_back();
}

std::optional<Origin> Pool::Take(const std::string& pod, const policy::Url& url, Duration longest_idle) {
  std::list<Idle>& idle = by_pod_[pod];
  const auto found = std::ranges::find_if(idle, [&url](const Idle& each) {
    return each.url.tls == url.tls && each.url.target.port == url.target.port &&
           each.url.target.host.text == url.target.host.text && !each.origin.stream->closed();
  });
  if (found == idle.end() || Since(found->since) > longest_idle) return std::nullopt;
  Origin origin = std::move(found->origin);
  idle.erase(found);
  return origin;
}

void Pool::DropIdleFor(Duration time) {
  for (auto& [pod, idle] : by_pod_) {
    for (; !idle.empty() && Since(idle.back().since) >= time; idle.pop_back()) idle.back().origin.stream->Close();
  }
  std::erase_if(by_pod_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace proofbox::supervisor
