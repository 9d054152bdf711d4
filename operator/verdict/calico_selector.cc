#include "operator/verdict/calico_selector.h"

#include <algorithm>
#include <functional>

namespace proofbox {
namespace {

constexpr int kDeepestNesting = 32;

Truth Not(Truth value) {
  return value == Truth::kUnknown ? value : value == Truth::kTrue ? Truth::kFalse : Truth::kTrue;
}

// Reads and evaluates in one pass. After a mistake it consumes nothing more, so every loop ends.
class Evaluation {
 public:
  Evaluation(std::string_view text, const KnownLabels& known) : rest_(text), known_(known) {}

  Truth Whole() {
    const Truth value = AnyOf(0);
    return broken_ || !Trim(rest_).empty() ? Truth::kUnknown : value;
  }

 private:
  bool Take(std::string_view token) {
    rest_ = Trim(rest_);
    if (broken_ || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) { broken_ = !Take(token); }

  Truth AnyOf(int depth) {
    Truth value = AllOf(depth);
    while (Take("||")) value = Not(Both(Not(value), Not(AllOf(depth))));
    return value;
  }

  Truth AllOf(int depth) {
    Truth value = Term(depth);
    while (Take("&&")) value = Both(value, Term(depth));
    return value;
  }

  Truth Term(int depth) {
    broken_ = broken_ || depth > kDeepestNesting;
    if (Take("!")) return Not(Term(depth + 1));
    if (Take("(")) return Closed(AnyOf(depth + 1));
    if (Take("all(")) return Closed(Truth::kTrue);
    if (Take("has(")) return Closed(Test(Key(), [](const std::string&) { return true; }));
    return Comparison(Key());
  }

  Truth Closed(Truth value) {
    Expect(")");
    return value;
  }

  Truth Comparison(const std::string& key) {
    if (Take("==")) return IsAmong(key, {Literal()});
    if (Take("!=")) return Not(IsAmong(key, {Literal()}));
    if (Take("in")) return IsAmong(key, LiteralSet());
    if (Take("not")) return Expect("in"), Not(IsAmong(key, LiteralSet()));
    if (Take("contains"))
      return Test(key, [part = Literal()](const std::string& value) { return value.find(part) != std::string::npos; });
    const bool at_start = Take("starts");
    if (!at_start) Expect("ends");
    Expect("with");
    return Test(key, [at_start, part = Literal()](const std::string& value) {
      return at_start ? value.starts_with(part) : value.ends_with(part);
    });
  }

  std::string Key() {
    rest_ = Trim(rest_);
    const auto is_of_key = [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
             std::string_view("_./-").find(c) != std::string_view::npos;
    };
    std::string key(rest_.begin(), std::ranges::find_if_not(rest_, is_of_key));
    broken_ = broken_ || key.empty();
    rest_.remove_prefix(key.size());
    return key;
  }

  std::string Literal() {
    const char* quote = Take("'") ? "'" : (Expect("\""), "\"");
    const std::size_t end = rest_.find(quote);
    broken_ = broken_ || end == std::string_view::npos;
    if (broken_) return "";
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::vector<std::string> LiteralSet() {
    std::vector<std::string> values;
    Expect("{");
    while (!broken_ && !Take("}")) {
      values.push_back(Literal());
      Take(",");
    }
    return values;
  }

  Truth IsAmong(const std::string& key, const std::vector<std::string>& values) const {
    return Test(key, [&values](const std::string& value) { return std::ranges::count(values, value) > 0; });
  }

  Truth Test(const std::string& key, const std::function<bool(const std::string&)>& holds) const {
    if (const auto label = known_.labels.find(key); label != known_.labels.end())
      return holds(label->second) ? Truth::kTrue : Truth::kFalse;
    const auto hides = [&key](const std::string& prefix) { return key.starts_with(prefix); };
    return std::ranges::any_of(known_.unseen_prefixes, hides) ? Truth::kUnknown : Truth::kFalse;
  }

  std::string_view rest_;
  const KnownLabels& known_;
  bool broken_ = false;
};

}  // namespace

Truth Both(Truth a, Truth b) {
  if (a == Truth::kFalse || b == Truth::kFalse) return Truth::kFalse;
  return a == Truth::kTrue && b == Truth::kTrue ? Truth::kTrue : Truth::kUnknown;
}

Truth CalicoSelector::Matches(const KnownLabels& known) const {
  return Trim(expression_).empty() ? Truth::kTrue : Evaluation(expression_, known).Whole();
}

}  // namespace proofbox
