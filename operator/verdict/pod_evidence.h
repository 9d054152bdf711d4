#pragma once

#include "operator/verdict/plan_verdict.h"

// The parts of PlanVerdict that turn what was seen into checks.
namespace proofbox {

// Every check, marked as required or not. `leaks` are from before this test.
std::vector<EvaluatedCheck> EvaluateTest(const VerdictInputs& inputs, const Observation& test, const OpenPaths& leaks);

// The required checks that do not pass, whatever a test would find.
std::vector<EvaluatedCheck> EvaluateWithoutTest(const VerdictInputs& inputs, const OpenPaths& leaks);

// How the stored pod is weaker than it was made, in words. Empty if it is not.
std::string WeakeningOf(const VerdictInputs& inputs);

// What the evidence of this test holds for.
StringMap ValidFor(const VerdictInputs& inputs, const GuardReport& report);

// Why a pod that passed can no longer be called contained, if something has changed under it. The rest of
// `validFor` cannot change without a new guard, which starts behind a closed gate.
std::optional<Cause> WhyVoid(const VerdictInputs& inputs, const KeptEvidence& evidence);

// Whether the pod's emptyDirs are no longer those that it had when the evidence was made.
bool HasOtherVolumes(const GuardReport& report, const KeptEvidence& evidence);

}  // namespace proofbox
