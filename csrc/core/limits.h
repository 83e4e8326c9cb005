#pragma once

namespace opweave {

// codegen/kernels.py refuses formulas past the first two.
inline constexpr int kMaxOperands = 12;
inline constexpr int kMaxAttributes = 12;
inline constexpr int kMaxDimensions = 64;

}  // namespace opweave
