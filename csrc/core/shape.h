// Shapes, strides and axes.
#pragma once

#include <bitset>
#include <cstdint>
#include <iosfwd>
#include <optional>

#include "core/small_vector.h"

namespace opweave {

inline constexpr int kMaxDimensions = 64;

using Shape = SmallVector<int64_t, 5>;
using Strides = Shape;  // In bytes.
using AxisSet = std::bitset<kMaxDimensions>;

// One axis, or none to mean all. Negative axes count from the end.
using Axis = std::optional<int64_t>;

// Some axes, or none given to mean all.
class Axes {
 public:
  Axes(std::nullopt_t = std::nullopt) : all_(true) {}
  Axes(int64_t axis) : listed_{axis} {}
  Axes(Axis axis) : Axes(axis ? Axes(*axis) : Axes()) {}
  Axes(std::initializer_list<int64_t> axes) : listed_(axes) {}
  Axes(const Shape& axes) : listed_(axes) {}

  bool all() const { return all_; }
  const Shape& listed() const { return listed_; }

  // Throws for an axis that is out of range or repeated.
  AxisSet among(int ndim) const;

 private:
  Shape listed_;
  bool all_ = false;
};

int normalize_axis(int64_t axis, int ndim);

// Throws for a negative length, too many dimensions, or more bytes than 64 bits can count.
int64_t checked_size(const Shape& shape, int64_t itemsize);

Strides contiguous_strides(const Shape& shape, int64_t itemsize);

Shape broadcast_shapes(const Shape& first, const Shape& second);
bool broadcasts_to(const Shape& from, const Shape& to);

std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace opweave
