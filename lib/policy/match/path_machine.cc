#include "lib/policy/match/path_machine.h"

#include <algorithm>

namespace proofbox::policy {
namespace {

using Mode = Place::Mode;

Places Sorted(Places places) {
  std::sort(places.begin(), places.end());
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

}  // namespace

// A wildcard may match nothing, so reaching it also reaches what follows.
void PathMachine::Enter(std::uint32_t track, std::size_t token, Places& into) const {
  const Letters& tokens = TokensOf(track);
  do {
    into.push_back({track, static_cast<std::uint16_t>(token)});
  } while (tokens[token++] >= kStar);
}

void PathMachine::Move(const Place& place, Letter letter, Places& into) const {
  const Letter token = TokensOf(place.track)[place.token];  // zero at the end
  const bool as_deny = tracks_[place.track].as_deny;
  if (place.mode == Mode::kInParameters && letter != '/') return into.push_back(place);
  if (place.mode == Mode::kInSegments || (token == kAnySegments && letter == '/')) {
    into.push_back({place.track, place.token, Mode::kInSegments});
    return Enter(place.track, place.token + 1, into);
  }
  if (token == kStar) {
    if (letter != '/') Enter(place.track, place.token, into);
  } else if (token == 0 || token == '/' || token == kAnySegments) {
    if (letter == token) Enter(place.track, place.token + 1, into);
    if (as_deny && letter == ';') into.push_back({place.track, place.token, Mode::kInParameters});
  } else if (letter == token || (as_deny && letter != '/' && Fold(letter) == Fold(token))) {
    Enter(place.track, place.token + 1, into);
  }
}

Places PathMachine::Start() const {
  Places places;
  for (std::uint32_t track = 0; track < tracks_.size(); ++track) Enter(track, 0, places);
  return places;
}

Places PathMachine::Step(const Places& places, Letter letter) const {
  Places next;
  next.reserve(places.size() + 2);
  for (const Place& place : places) {
    const bool waits = letter == kEncodedSlash && tracks_[place.track].reading == Reading::kAsSlash;
    waits ? next.push_back(place) : Move(place, letter, next);
  }
  return Sorted(std::move(next));
}

Places PathMachine::PassEncodedSlash(const Places& places) const {
  Places next;
  for (const Place& place : places) {
    tracks_[place.track].reading == Reading::kAsSlash ? Move(place, '/', next) : next.push_back(place);
  }
  return Sorted(std::move(next));
}

std::optional<Letter> PathMachine::Awaited(const Place& place) const {
  const Letter token = TokensOf(place.track)[place.token];
  if (token == 0 || token >= kStar) return std::nullopt;
  return token;
}

bool PathMachine::Accepts(const Letters& path) const {
  Places places = Start();
  for (std::size_t i = 0; i < path.size() && !places.empty(); ++i) {
    if (i > 0 && path[i - 1] == kEncodedSlash) places = PassEncodedSlash(places);
    places = Step(places, path[i]);
  }
  return std::ranges::any_of(places, [this](const Place& place) { return IsEnd(place); });
}

}  // namespace proofbox::policy
