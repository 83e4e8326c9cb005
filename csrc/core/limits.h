#pragma once

namespace opweave {

// codegen/limits.py refuses formulas past all but the last.
inline constexpr int kMaxOperands = 12;
inline constexpr int kMaxOutputs = 8;
inline constexpr int kMaxAttributes = 16;
inline constexpr int kMaxStepValues = 32;
inline constexpr int kMaxVariables = 128;
inline constexpr int kMaxDimensions = 64;

}  // namespace opweave
