#include "guard/saved_state.h"

#include <filesystem>

#include "lib/base/system.h"
#include "lib/wire/json_forms.h"

namespace proofbox::guard {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedState, released_start, leaks, leaks_shown, interval_ms, node_access_required,
                                   node_closed, plan_without_supervisor)

Result<SavedState> ReadSavedState(const std::string& file) {
  if (!std::filesystem::exists(file)) return SavedState();
  return ReadFile(file).and_then(ParseJson).map([](const Json& value) { return value.get<SavedState>(); });
}

Result<> WriteSavedState(const std::string& file, const SavedState& state) { return ReplaceFile(file, Dump(state)); }

}  // namespace proofbox::guard
