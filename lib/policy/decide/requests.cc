#include "lib/policy/decide/requests.h"

#include <unordered_map>

namespace proofbox::policy {
namespace {

constexpr std::size_t kOverlapCost = 4;

Term AsSlash(Term term) {
  term.track.reading = Reading::kAsSlash;
  return term;
}

}  // namespace

Requests::Requests(const RuleList& allows, const RuleList& denies, Budget& budget) : budget_(budget) {
  const auto collect = [this](const RuleList& rules, bool as_deny, Terms& as_letter, Terms& as_slash) {
    as_letter.reserve(rules.size());
    as_slash.reserve(rules.size());
    for (const Rule* rule : rules) {
      for (const auto& [methods, path] : rule->Requests()) {
        as_letter.push_back({{&path, Reading::kAsLetter, as_deny}, methods});
        as_slash.push_back(AsSlash(as_letter.back()));
        encoded_slash_ = encoded_slash_ || path.has_encoded_slash();
      }
    }
    budget_.Spend(2 * as_letter.size());
  };
  collect(allows, false, allowed_, allowed_as_slash_);
  collect(denies, true, denied_, denied_as_slash_);
}

void Requests::DropDeniesOf(const Requests& other) {
  if (denied_.empty()) return;
  budget_.Spend(8 * (denied_.size() + other.denied_.size()));
  const auto text = [](const Term& term) { return std::u16string_view(term.track.pattern->tokens({})); };
  std::unordered_map<std::u16string_view, Methods> theirs;
  for (const Term& term : other.denied_) theirs[text(term)] |= term.methods;
  for (Terms* terms : {&denied_, &denied_as_slash_}) {
    std::erase_if(*terms, [&](const Term& term) { return (term.methods & ~theirs[text(term)]) == 0; });
  }
}

// `part` gives the reading of %2F as a letter. The other reading may be any rule's.
void Requests::Require(const HttpMatch& part, PathQuestion& question) const {
  question.required.push_back({{{&part.path}, part.methods}});
  if (!question.encoded_slashes) return;
  budget_.Spend(kOverlapCost * allowed_as_slash_.size());
  Terms& candidates = question.required.emplace_back();
  for (const Term& term : allowed_as_slash_) {
    if ((term.methods & part.methods) != 0 && term.track.pattern->MayOverlap(part.path, true)) {
      candidates.push_back(term);
    }
  }
}

PathQuestion Requests::QuestionAbout(const HttpMatch& part, const Requests& other) const {
  PathQuestion question{.excluded = {&denied_}, .encoded_slashes = encoded_slash_ || other.encoded_slash_};
  if (question.encoded_slashes) question.excluded.push_back(&denied_as_slash_);
  Require(part, question);
  return question;
}

std::optional<PathExample> Requests::FindOutside(const HttpMatch& part, const Requests& other) const {
  PathQuestion question = QuestionAbout(part, other);
  for (const Terms* allowed : {&other.allowed_, &other.allowed_as_slash_}) {
    question.excluded.push_back(allowed);
    if (auto example = FindPath(question, budget_)) return example;
    question.excluded.pop_back();
    if (!question.encoded_slashes) break;
  }
  // One deny at a time: together, their states would multiply.
  budget_.Spend(kOverlapCost * other.denied_.size());
  question.required.emplace_back();
  for (const Term& deny : other.denied_) {
    if ((deny.methods & part.methods) == 0 || !deny.track.pattern->MayOverlap(part.path, question.encoded_slashes)) {
      continue;
    }
    question.required.back() = question.encoded_slashes ? Terms{deny, AsSlash(deny)} : Terms{deny};
    if (auto example = FindPath(question, budget_)) return example;
  }
  return std::nullopt;
}

std::optional<PathExample> Requests::FindInBoth(const HttpMatch& part, const Requests& other,
                                                const HttpMatch& other_part) const {
  budget_.Spend(kOverlapCost);
  if ((part.methods & other_part.methods) == 0 ||
      !part.path.MayOverlap(other_part.path, encoded_slash_ || other.encoded_slash_)) {
    return std::nullopt;
  }
  PathQuestion question = QuestionAbout(part, other);
  other.Require(other_part, question);
  return FindPath(question, budget_);
}

}  // namespace proofbox::policy
