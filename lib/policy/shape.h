#pragma once

#include <string_view>

#include "lib/policy/field.h"

namespace proofbox::policy {

// Rejects fields that are unknown, unbuilt, missing or of the wrong type. It is an allow list, so a field
// that Kubernetes adds later is refused until someone has thought about it.
//
// shapes.json maps each type to its fields. A field's type is one of:
//   string, integer, boolean, quantity, duration, port, A|B, or another type's name
//   []T and {}T         a list and a map
//   T!                  required, and not empty
//   unbuilt             refused as unsupported
//   judged              left for other rules
//
// Returns false if the whole is too large, or a value is missing or of the wrong type.
bool CheckShape(const Field& field, std::string_view type);

}  // namespace proofbox::policy
