// The parameter types that only native and composed ops have.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "core/arguments.h"

namespace opweave {

using Tensors = std::vector<Tensor>;

// The axes of two tensors that go together: the last and first so many, or two lists.
using AxisPairs = std::variant<int64_t, std::pair<Shape, Shape>>;

// Throws unless the argument for the Literal `parameter` is one of its choices.
// It returns the word's place among the choices.
int64_t check_choice(const char* parameter, std::string_view given,
                     std::span<const std::string_view> choices);
inline int64_t check_choice(const char* parameter, std::string_view given,
                            std::initializer_list<std::string_view> choices) {
  return check_choice(parameter, given, std::span(choices.begin(), choices.size()));
}

// A call's result in a composition, moved to the device that the tensors among `operands` share.
Tensor beside(Tensor result, std::initializer_list<std::optional<Operand>> operands);

// One of `operands` as a tensor. A number takes their promoted dtype and their device.
Tensor tensor_among(const Operand& operand, std::initializer_list<Operand> operands);
std::optional<Tensor> tensor_among(const std::optional<Operand>& operand,
                                   std::initializer_list<Operand> operands);

}  // namespace opweave
