#include "core/shape.h"

#include "core/error.h"

namespace opweave {

AxisSet Axes::among(int ndim) const {
  if (all_) return AxisSet().set() >> (kMaxDimensions - ndim);
  AxisSet chosen;
  for (int64_t axis : listed_) {
    const int index = normalize_axis(axis, ndim);
    if (chosen[index]) fail(Error::Kind::value, "axis ", index, " is repeated in ", listed_);
    chosen[index] = true;
  }
  return chosen;
}

int normalize_axis(int64_t axis, int ndim) {
  if (axis < -ndim || axis >= ndim) {
    fail(Error::Kind::axis, "axis ", axis, " is out of range for a ", ndim, "-D tensor");
  }
  return static_cast<int>(axis < 0 ? axis + ndim : axis);
}

int64_t checked_size(const Shape& shape, int64_t itemsize) {
  if (shape.size() > kMaxDimensions) {
    fail(Error::Kind::value, "a tensor has at most ", kMaxDimensions, " dimensions, not ",
         shape.size());
  }
  int64_t size = 1;
  int64_t bytes = itemsize;  // Zero lengths are skipped, since the strides must fit too.
  for (int64_t length : shape) {
    if (length < 0) fail(Error::Kind::value, "shape ", shape, " has a negative length");
    if (length != 0 && __builtin_mul_overflow(bytes, length, &bytes)) {
      fail(Error::Kind::value, "shape ", shape, " is too large: its bytes do not fit in 64 bits");
    }
    size *= length;
  }
  return size;
}

Strides contiguous_strides(const Shape& shape, int64_t itemsize) {
  Strides strides = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = itemsize;
    itemsize *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Shape broadcast_shapes(const Shape& first, const Shape& second) {
  const bool first_is_longer = first.size() >= second.size();
  const Shape& shorter = first_is_longer ? second : first;
  Shape result = first_is_longer ? first : second;
  int64_t* length = result.end() - shorter.size();
  for (int64_t other : shorter) {
    if (*length != other && *length != 1 && other != 1) {
      fail(Error::Kind::value, "shapes ", first, " and ", second, " do not broadcast together");
    }
    if (*length == 1) *length = other;
    ++length;
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](int64_t length, int64_t wanted) { return length == wanted || length == 1; });
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  stream << '(';
  for (int axis = 0; axis < shape.size(); ++axis) stream << (axis ? ", " : "") << shape[axis];
  return stream << (shape.size() == 1 ? ",)" : ")");
}

}  // namespace opweave
