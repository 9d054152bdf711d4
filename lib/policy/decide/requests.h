#pragma once

#include "lib/policy/decide/path_search.h"
#include "lib/policy/match/rules.h"

namespace proofbox::policy {

// The requests that some rules let through, at one host, port and address. The rules must outlive it.
class Requests {
 public:
  Requests(const RuleList& allows, const RuleList& denies, Budget& budget);

  // A request of `part`, which is one of these, that `other` does not let through.
  std::optional<PathExample> FindOutside(const HttpMatch& part, const Requests& other) const;

  // One that both let through, of `part` and of `other_part`. The two have the same denies.
  std::optional<PathExample> FindInBoth(const HttpMatch& part, const Requests& other,
                                        const HttpMatch& other_part) const;

  // Forgets the denies that `other` has too, which no request of its can meet.
  void DropDeniesOf(const Requests& other);

  bool has_encoded_slash() const { return encoded_slash_; }

 private:
  void Require(const HttpMatch& part, PathQuestion& question) const;
  PathQuestion QuestionAbout(const HttpMatch& part, const Requests& other) const;

  Budget& budget_;
  Terms allowed_, allowed_as_slash_, denied_, denied_as_slash_;
  bool encoded_slash_ = false;
};

}  // namespace proofbox::policy
