#include "lib/policy/decide/path_search.h"

#include <algorithm>
#include <set>

namespace proofbox::policy {
namespace {

// A breadth-first walk over the patterns' joint states. It tries only the letters that a required term waits for,
// and one that no pattern names: an excluded term that matches that one would match any other in its place.
class Search {
 public:
  Search(const PathQuestion& question, const Terms& excluded, Budget& budget)
      : groups_(question.required.size()), encoded_slashes_(question.encoded_slashes), budget_(budget) {
    for (std::size_t group = 0; group <= groups_; ++group) {
      for (const Term& term : group < groups_ ? question.required[group] : excluded) {
        tracks_.push_back(term.track);
        roles_.push_back({group, term.methods});
      }
    }
    fresh_ = FreshLetter();
  }

  std::optional<PathExample> Run() {
    const PathMachine machine(tracks_);
    Visit({machine.Start(), {}}, 0, 0);
    for (std::size_t next = 0; next < nodes_.size(); ++next) {
      const auto& [reached, scanner] = *nodes_[next].state;
      if (const Methods methods = scanner.may_end() ? Answering(machine, reached) : 0) {
        return PathExample{PathTo(next), methods};
      }
      const Places places = scanner.after_encoded_slash() ? machine.PassEncodedSlash(reached) : reached;
      for (const Letter letter : LettersToTry(machine, places)) {
        budget_.Spend(kStepCost + kPlaceCost * places.size());
        if (SegmentScanner after = scanner; after.Advance(letter)) {
          Visit({machine.Step(places, letter), after}, next, letter);
        }
      }
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t kStepCost = 16, kPlaceCost = 4;

  using State = std::pair<Places, SegmentScanner>;
  struct Node {
    const State* state;
    std::size_t parent;
    Letter letter;
  };
  struct Role {
    std::size_t group;  // groups_ for an excluded term
    Methods methods;
  };

  Letter FreshLetter() const {
    std::bitset<256> named;
    for (const Track& track : tracks_) {
      const Letters& tokens = track.pattern->tokens(track.reading);
      budget_.Spend(tokens.size());
      for (const Letter token : tokens) named.set(static_cast<unsigned char>(Fold(token)));
    }
    for (const char letter : std::string_view("axzqyjkwvbcdefghilmnoprstu0123456789_-~")) {
      if (!named[letter]) return letter;
    }
    for (Letter byte = 128; byte < 256; ++byte) {
      if (!named[byte]) return kEscaped | byte;
    }
    throw TooComplex();
  }

  void Visit(State state, std::size_t parent, Letter letter) {
    std::size_t alive = 0;  // places are sorted, so their groups are
    for (const Place& place : state.first) alive += roles_[place.track].group == alive ? 1 : 0;
    if (alive < groups_) return;
    const auto [stored, added] = seen_.insert(std::move(state));
    if (!added) return;
    budget_.Spend(kStepCost * (2 + stored->first.size()));
    nodes_.push_back({&*stored, parent, letter});
  }

  Letters LettersToTry(const PathMachine& machine, const Places& places) const {
    Letters letters = {fresh_, '/'};
    const auto add = [&letters](Letter letter) {
      if (letters.find(letter) == Letters::npos) letters += letter;
    };
    for (const Place& place : places) {
      if (roles_[place.track].group == groups_) break;
      if (const auto awaited = machine.Awaited(place)) add(*awaited);
    }
    for (const Place& place : places) {
      if (roles_[place.track].group < groups_ && tracks_[place.track].as_deny) add(';');
    }
    if (encoded_slashes_) add(kEncodedSlash);
    return letters;
  }

  Methods Answering(const PathMachine& machine, const Places& places) const {
    std::vector<Methods> matched(groups_ + 1);
    for (const Place& place : places) {
      if (machine.IsEnd(place)) matched[roles_[place.track].group] |= roles_[place.track].methods;
    }
    Methods methods = ~matched.back();
    for (std::size_t group = 0; group < groups_; ++group) methods &= matched[group];
    return methods;
  }

  Path PathTo(std::size_t node) const {
    Letters letters;
    for (; node != 0; node = nodes_[node].parent) letters += nodes_[node].letter;
    std::ranges::reverse(letters);
    return Path::Of(std::move(letters));
  }

  const std::size_t groups_;
  const bool encoded_slashes_;
  Budget& budget_;
  std::vector<Track> tracks_;
  std::vector<Role> roles_;
  Letter fresh_ = 0;
  std::set<State> seen_;
  std::vector<Node> nodes_;
};

}  // namespace

// Few of the excluded terms bear on any one question. So it is asked without them, and again with each that turns
// out to match the answer.
std::optional<PathExample> FindPath(const PathQuestion& question, Budget& budget) {
  Terms bearing;
  while (auto example = Search(question, bearing, budget).Run()) {
    for (const Terms* terms : question.excluded) {
      budget.Spend(terms->size());
      for (const auto& [track, methods] : *terms) {
        if ((methods & example->methods) == 0 || !track.pattern->MayMatch(example->path)) continue;
        budget.Spend(8 * example->path.letters.size());
        if (!track.pattern->Matches(example->path, track.reading, track.as_deny)) continue;
        example->methods &= ~methods;
        bearing.push_back({track, methods});
      }
    }
    if (example->methods != 0) return example;
  }
  return std::nullopt;
}

}  // namespace proofbox::policy
