// What the `shape` of a native op can call beyond a composition's functions, and how the op is held
// to it. opweave._checked has the same functions for symbols and for packs.
#pragma once

#include <array>
#include <functional>

#include "ops/checked.h"

namespace opweave {

using Shapes = std::vector<Shape>;

namespace checked {

// The axes counted from the start, in their order. None stands for all.
Shape axis_indices(const Axes& axes, int64_t ndim);

Shape without(const Shape& shape, const Shape& axes);
// `axes` are those of the new lengths in the result.
Shape inserted(const Shape& shape, const Shape& axes, const Shape& lengths);
Shape replaced(const Shape& shape, int64_t axis, const Shape& lengths);

using opweave::broadcasts_to;
inline Shape broadcast(const Shape& a, const Shape& b) { return broadcast_shapes(a, b); }
Shape broadcast(const Shapes& shapes);
Shapes repeated(const Shapes& shapes, int64_t times);

inline bool all(const Shape& tests) { return std::ranges::count(tests, 0) == 0; }
inline std::optional<Shape> optional(const Shape& shape) { return shape; }

// None unless the counts are one integer, given as a number.
std::optional<int64_t> known_count(const Operand& counts);

// How many places a sliding window has along each axis.
Shape window_counts(const Shape& lengths, const Shape& kernel, const Shape& stride,
                    const Shape& dilation);

// How many numbers `arange` gives. It is defined beside that.
int64_t steps(const Scalar& start, const Scalar& stop, const Scalar& step);

}  // namespace checked

namespace detail {

inline void check_possible(const Shape& shape) { checked_size(shape, 1); }
inline void check_possible(std::reference_wrapper<const Shape>) {}  // An argument has it.
inline void check_possible(const std::optional<Shape>& shape) {
  if (shape) check_possible(*shape);
}
void check_possible(std::span<const Shape> shapes);

[[noreturn]] void refuse_result(const Tensor& result, const Shape& shape);
inline void check_declared(const Tensor& result, const Shape& shape) {
  if (result.shape() != shape) refuse_result(result, shape);
}
inline void check_declared(const Tensor& result, std::reference_wrapper<const Shape> shape) {
  check_declared(result, shape.get());
}
inline void check_declared(const Tensor& result, const std::optional<Shape>& shape) {
  if (shape) check_declared(result, *shape);
}
void check_declared(std::span<const Tensor> results, std::span<const Shape> shapes);

}  // namespace detail

template <class Rule>
auto shape_rule(const Rule& rule) {
  try {
    auto shape = rule();
    detail::check_possible(shape);
    return shape;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::overflow) throw;
    checked::refuse("the result is too large: ", error.what());
  }
}

// A function with a parameter to spare gets the shape. Any other arranges calls that find their
// own.
template <auto function, class Declared, class... Arguments>
auto call_shaped(const Declared& shape, const Arguments&... arguments) {
  if constexpr (std::is_invocable_v<decltype(function), Arguments..., Declared>) {
    return function(arguments..., shape);
  } else {
    auto result = function(arguments...);
    detail::check_declared(result, shape);
    return result;
  }
}

}  // namespace opweave
