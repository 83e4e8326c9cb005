// The native ops that work on sorted elements.
#pragma once

#include <array>

#include "ops/parameters.h"

namespace opweave::native {

Tensor searchsorted(const Operand& x1, const Operand& x2, std::string_view side,
                    const std::optional<Tensor>& sorter);
Tensor isin(const Operand& x1, const Operand& x2, bool invert);

Tensor unique_values(const Tensor& x);
std::array<Tensor, 2> unique_counts(const Tensor& x);
std::array<Tensor, 2> unique_inverse(const Tensor& x);
std::array<Tensor, 4> unique_all(const Tensor& x);

}  // namespace opweave::native
