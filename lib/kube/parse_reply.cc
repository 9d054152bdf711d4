#include "lib/kube/parse_reply.h"

#include <simdjson.h>

#include <nlohmann/json.hpp>

namespace proofbox::kube {
namespace {

namespace dom = simdjson::dom;

constexpr std::size_t kLargestForKeptParser = 16 << 10;

Json Convert(dom::element value, Unread unread, int depth, bool is_metadata = false);

Json ConvertObject(dom::object members, Unread unread, int depth, bool is_metadata) {
  Json::object_t object;
  for (const auto [key, member] : members) {
    if (is_metadata && key == "managedFields") continue;
    if ((member.is_object() || member.is_array()) && std::ranges::count(unread, key) > 0) continue;
    object.insert_or_assign(object.end(), std::string(key), Convert(member, unread, depth + 1, key == "metadata"));
  }
  return object;
}

Json ConvertList(dom::array items, Unread unread, int depth) {
  Json::array_t list;
  list.reserve(items.size());
  for (const dom::element item : items) list.push_back(Convert(item, unread, depth + 1));
  return list;
}

Json Convert(dom::element value, Unread unread, int depth, bool is_metadata) {
  switch (value.type()) {
    case dom::element_type::OBJECT:
      return depth < kMaxJsonDepth ? ConvertObject(dom::object(value), unread, depth, is_metadata) : Json();
    case dom::element_type::ARRAY:
      return depth < kMaxJsonDepth ? ConvertList(dom::array(value), unread, depth) : Json();
    case dom::element_type::STRING:
      return std::string_view(value);
    case dom::element_type::INT64:
      return std::int64_t(value) < 0 ? Json(std::int64_t(value)) : Json(std::uint64_t(value));
    case dom::element_type::UINT64:
      return std::uint64_t(value);
    case dom::element_type::DOUBLE:
      return double(value);
    case dom::element_type::BOOL:
      return bool(value);
    case dom::element_type::NULL_VALUE:
      break;
  }
  return nullptr;
}

std::string TextOf(simdjson::simdjson_result<dom::element> value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? std::string(text) : "";
}

Result<Json> Parse(std::string_view text, const std::function<Json(dom::element)>& convert) {
  thread_local dom::parser kept;  // its buffers stay as large as its largest text needed
  dom::parser once;
  dom::parser& parser = text.size() <= kLargestForKeptParser ? kept : once;
  dom::element root;
  // It refuses some JSON that users can store: very deep values, and integers past 64 bits.
  if (parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) return ParseJsonPruned(text);
  return Result<Json>(tl::in_place, convert(root));
}

}  // namespace

Result<Json> ParseReply(std::string_view text, Unread unread) {
  return Parse(text, [unread](dom::element root) { return Convert(root, unread, 0); });
}

Result<Json> ParseWatchEvent(std::string_view text, const SkipVersion& skip, Unread unread) {
  return Parse(text, [&skip, unread](dom::element event) -> Json {
    const std::string type = TextOf(event["type"]);
    const auto metadata = event["object"]["metadata"];
    const std::string version = TextOf(metadata["resourceVersion"]);
    if ((type != "ADDED" && type != "MODIFIED") ||
        !skip({TextOf(metadata["namespace"]), TextOf(metadata["name"])}, ParseUnsigned(version).value_or(0))) {
      return Convert(event, unread, 0);
    }
    Json bookmark;
    bookmark["type"] = "BOOKMARK";
    bookmark["object"]["metadata"]["resourceVersion"] = version;
    return bookmark;
  });
}

}  // namespace proofbox::kube
