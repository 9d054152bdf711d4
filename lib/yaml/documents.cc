#include "lib/yaml/documents.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "lib/base/system.h"
#include "lib/yaml/tree.h"

namespace proofbox::yaml {
namespace {

struct Member {
  int line;
  const Node* value;
};
using Members = std::map<std::string, Member>;

// Expands the aliases of one file, within one allowance.
class Expander {
 public:
  void AddDocuments(const Node& root, std::vector<Document>& documents) {
    if (root.kind == Node::Kind::kNull) return;
    if (root.kind == Node::Kind::kMap) {
      const Members members = MembersOf(root, 0);
      const auto kind = members.find("kind");
      const auto items = members.find("items");
      if (kind != members.end() && kind->second.value->text.ends_with("List") && items != members.end() &&
          items->second.value->kind == Node::Kind::kList) {
        for (const NodePtr& item : items->second.value->children) documents.push_back(ToDocument(*item));
        return;
      }
    }
    documents.push_back(ToDocument(root));
  }

 private:
  Document ToDocument(const Node& root) {
    Document document{.lines = {{"", root.line}}};
    document.value = std::make_shared<const Json>(Expand(root, "", 0, document));
    return document;
  }

  void Spend(const Node& node, std::size_t text, int depth) {
    if (depth > kMaxJsonDepth)
      throw Problem{node.line, Cat("aliases nest this more than ", kMaxJsonDepth, " levels deep")};
    text_ += text;
    if (++values_ > kMostValues || text_ > kMostText) {
      throw Problem{node.line, "the file is too large once its aliases are expanded"};
    }
  }

  // A map's own keys win over merged ones, and an earlier merged map over a later one.
  Members MembersOf(const Node& map, int depth) {
    Members members;
    std::vector<const Node*> merged;
    for (std::size_t i = 0; i + 1 < map.children.size(); i += 2) {
      const Node& key = *map.children[i];
      const Node& value = *map.children[i + 1];
      Spend(key, key.text.size(), depth);
      if (!key.children.empty()) throw Problem{key.line, "a key must be a string"};
      if (key.kind == Node::Kind::kPlain && key.text == "<<") {
        if (value.kind != Node::Kind::kList) merged.push_back(&value);
        for (std::size_t j = 0; value.kind == Node::Kind::kList && j < value.children.size(); ++j) {
          merged.push_back(value.children[j].get());
        }
      } else if (const auto [first, added] = members.emplace(key.text, Member{key.line, &value}); !added) {
        throw Problem{key.line,
                      Cat("the key ", Quote(key.text), " is on line ", first->second.line, " already. Keep one.")};
      }
    }
    for (const Node* source : merged) {
      if (source->kind != Node::Kind::kMap) throw Problem{source->line, "<< takes a mapping, or a list of them"};
      Spend(*source, 0, depth);
      members.merge(MembersOf(*source, depth + 1));
    }
    return members;
  }

  Json Expand(const Node& node, const std::string& path, int depth, Document& document) {
    Spend(node, node.text.size() + path.size(), depth);
    if (node.kind == Node::Kind::kNull) return nullptr;
    if (node.kind == Node::Kind::kString) return node.text;
    if (node.kind == Node::Kind::kPlain) return PlainValue(node.text);
    const auto child = [&](const Node& value, const std::string& its_path, int line) {
      document.lines.emplace(its_path, line);
      return Expand(value, its_path, depth + 1, document);
    };
    if (node.kind == Node::Kind::kList) {
      Json list = Json::array();
      for (const NodePtr& item : node.children)
        list.push_back(child(*item, Cat(path, "[", list.size(), "]"), item->line));
      return list;
    }
    Json map = Json::object();
    for (const auto& [key, member] : MembersOf(node, depth))
      map[key] = child(*member.value, MemberPath(path, key), member.line);
    return map;
  }

  std::size_t values_ = 0;
  std::size_t text_ = 0;
};

}  // namespace

int Document::LineOf(std::string_view path) const {
  while (true) {
    if (const auto found = lines.find(path); found != lines.end()) return found->second;
    if (path.empty()) return 0;
    const auto last = path.find_last_of(".[");
    path = path.substr(0, last == std::string_view::npos ? 0 : last);
  }
}

tl::expected<std::vector<Document>, Problem> ReadDocuments(const std::string& text) try {
  std::vector<Document> documents;
  Expander expander;
  for (const NodePtr& root : ParseTrees(text)) expander.AddDocuments(*root, documents);
  return documents;
} catch (const Problem& problem) {
  return tl::unexpected(problem);
}

tl::expected<std::vector<Document>, Problem> ReadDocumentsFrom(const std::string& path) {
  const auto text = path == "-" ? ReadToEnd(Descriptor(dup(STDIN_FILENO)), kLargestFile) : ReadFile(path, kLargestFile);
  if (!text) return tl::unexpected(Problem{0, text.error()});
  return ReadDocuments(*text);
}

}  // namespace proofbox::yaml
