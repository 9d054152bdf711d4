#pragma once

#include <nlohmann/json.hpp>
#include <random>

#include "lib/base/json.h"
#include "lib/policy/match/path.h"

namespace proofbox::policy {

using Words = std::vector<std::string>;

// What random rules are made from.
struct Alphabet {
  Words hosts, cidrs, segments;
  std::vector<int> ports;
};

class RandomRules {
 public:
  explicit RandomRules(int seed) : random_(seed) {}

  bool OneIn(unsigned count) { return random_() % count == 0; }

  std::string Pattern(const Words& segments) {
    std::string pattern;
    for (unsigned left = 1 + random_() % 3; left > 0; --left) pattern += "/" + Pick(segments);
    return pattern;
  }

  Json Rule(const Alphabet& alphabet, bool deny) {
    Json rule = {{"hosts", Some(alphabet.hosts)}};
    if (!deny || OneIn(2)) rule["ports"] = Some(alphabet.ports);
    if (!deny && !alphabet.cidrs.empty() && OneIn(2)) rule["allowedCIDRs"] = Some(alphabet.cidrs);
    if (!deny && OneIn(4)) rule["credential"] = "token";
    if (OneIn(alphabet.hosts.size() == 1 ? 10 : 2)) {
      if (!deny) rule["protocol"] = Pick(Words{"HTTP", "TLS", "TCP"});
      return rule;
    }
    do {
      rule["http"].push_back(
          {{"methods", Some(Words{"GET", "HEAD", "POST"})}, {"paths", Json::array({Pattern(alphabet.segments)})}});
    } while (OneIn(3));
    return rule;
  }

  Json Spec(const Alphabet& alphabet) {
    Json spec = {{"egress", Json::array()}, {"deny", Json::array()}};
    for (unsigned left = 1 + random_() % 4; left > 0; --left) spec["egress"].push_back(Rule(alphabet, false));
    while (OneIn(2)) spec["deny"].push_back(Rule(alphabet, true));
    return spec;
  }

  // Two unrelated specs seldom come near each other, so this changes one a little.
  Json Neighbour(Json spec, const Alphabet& alphabet) {
    do {
      const bool deny = OneIn(3);
      Json& rules = spec[deny ? "deny" : "egress"];
      const Json fresh = Rule(alphabet, deny);
      const std::size_t at = random_() % (rules.size() + 1);
      const std::string field =
          Pick(Words{"hosts", "ports", "http", "http", "allowedCIDRs", "credential", "protocol", ""});
      if (at == rules.size()) {
        rules.push_back(fresh);
      } else if (field.empty()) {
        rules.erase(at);
      } else {
        rules[at][field] = fresh.value(field, Json());
      }
    } while (OneIn(2));
    return WithoutNullMembers(spec);
  }

 private:
  template <class T>
  T Pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  template <class T>
  Json Some(const std::vector<T>& choices) {
    Json chosen = Json::array({Pick(choices)});
    if (OneIn(2)) chosen.push_back(Pick(choices));
    return chosen;
  }

  std::mt19937 random_;
};

// Every valid path of up to this many letters after its first slash.
inline std::vector<Path> AllPaths(const Words& letters, std::size_t longest) {
  std::vector<Path> paths = {Path()};
  Words level = {"/"};
  for (std::size_t length = 0; length < longest; ++length) {
    for (const std::string& start : std::exchange(level, {})) {
      for (const std::string& letter : letters) {
        level.push_back(start + letter);
        if (const auto path = Path::Parse(level.back()); path && letter != "/") paths.push_back(*path);
      }
    }
  }
  return paths;
}

}  // namespace proofbox::policy
