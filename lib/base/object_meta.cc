#include "lib/base/object_meta.h"

namespace proofbox {

ObjectMeta ReadMeta(const Json& object) {
  const Json& metadata = At(object, "metadata");
  return {.key = {TextAt(metadata, "namespace"), TextAt(metadata, "name")},
          .uid = TextAt(metadata, "uid"),
          .version = ParseUnsigned(TextAt(metadata, "resourceVersion")).value_or(0),
          .generation = IntegerAt(metadata, "generation"),
          .created = ParseTime(TextAt(metadata, "creationTimestamp")).value_or(TimePoint()),
          .deleting = !TextAt(metadata, "deletionTimestamp").empty(),
          .gone_by = ParseTime(TextAt(metadata, "deletionTimestamp")).value_or(TimePoint())};
}

}  // namespace proofbox
