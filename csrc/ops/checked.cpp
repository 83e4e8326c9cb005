#include "ops/checked.h"

#include <algorithm>
#include <numeric>

#include "core/copy.h"
#include "ops/selection.h"

namespace opweave::checked {
namespace {

constexpr uint64_t kMostItems = 1 << 24;

[[noreturn]] void refuse_overflow() {
  fail(Error::Kind::overflow, "an integer does not fit in 64 bits");
}

void check_divisor(int64_t divisor) {
  if (divisor == 0) refuse("an integer is divided by zero");
}

void check_step(int64_t step) {
  if (step == 0) refuse("a step cannot be zero");
}

const Shape& not_empty(const Shape& items) {
  if (items.empty()) refuse("there is no least or greatest of no integers");
  return items;
}

// Unsigned, since the distance between two integers may not fit in one.
uint64_t count_between(int64_t start, int64_t stop, int64_t step) {
  if (step > 0 ? start >= stop : start <= stop) return 0;
  const uint64_t from = start, to = stop, stride = step;
  return step > 0 ? (to - from - 1) / stride + 1 : (from - to - 1) / (0 - stride) + 1;
}

}  // namespace

int64_t add(int64_t a, int64_t b) {
  if (__builtin_add_overflow(a, b, &a)) refuse_overflow();
  return a;
}

int64_t subtract(int64_t a, int64_t b) {
  if (__builtin_sub_overflow(a, b, &a)) refuse_overflow();
  return a;
}

int64_t multiply(int64_t a, int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) refuse_overflow();
  return a;
}

int64_t quotient(int64_t a, int64_t b) {
  check_divisor(b);
  if (b == -1) return subtract(0, a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

int64_t remainder(int64_t a, int64_t b) {
  check_divisor(b);
  const int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

int64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0) refuse("an integer has no negative power");
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = multiply(result, base);
    if (exponent > 1) base = multiply(base, base);
  }
  return result;
}

Shape paired_axes(const AxisPairs& pairs, int side) {
  if (const auto* lists = std::get_if<1>(&pairs)) return side == 0 ? lists->first : lists->second;
  const int64_t count = std::get<0>(pairs);
  if (count < 0 || count > kMaxDimensions) refuse("cannot pair ", count, " axes");
  return side == 0 ? range(-count, 0) : range(count);
}

int64_t sum(const Shape& items) {
  return std::accumulate(items.begin(), items.end(), int64_t{0}, add);
}

int64_t prod(const Shape& items) {
  return std::accumulate(items.begin(), items.end(), int64_t{1}, multiply);
}

int64_t min(const Shape& items) { return std::ranges::min(not_empty(items)); }

int64_t max(const Shape& items) { return std::ranges::max(not_empty(items)); }

void check_count(uint64_t count) {
  if (count > kMostItems) refuse("a list can have at most ", kMostItems, " items");
}

Shape range(int64_t start, int64_t stop, int64_t step) {
  check_step(step);
  const uint64_t count = count_between(start, stop, step);
  check_count(count);
  Shape result;
  for (uint64_t i = 0; i < count; ++i) result.push_back(start + i * step);
  return result;
}

Span span_of(const Slice& slice, int64_t length) {
  const int64_t step = slice.step.value_or(1);
  check_step(step);
  const int64_t low = step > 0 ? 0 : -1, high = length + low;
  const auto placed = [&](std::optional<int64_t> end, int64_t fallback) {
    return end ? std::clamp(*end < 0 ? *end + length : *end, low, high) : fallback;
  };
  const int64_t start = placed(slice.start, step > 0 ? low : high);
  const int64_t count = count_between(start, placed(slice.stop, step > 0 ? high : low), step);
  return {count > 0 ? start : 0, count, count > 1 ? step : 1};  // An unused step may overflow.
}

Tensor view(const Tensor& x, std::initializer_list<Index> key) {
  const int named = std::ranges::count_if(key, [](const Index& index) {
    return std::holds_alternative<int64_t>(index) || std::holds_alternative<Slice>(index);
  });
  if (named > x.ndim()) {
    fail(Error::Kind::index, named, " indices are too many for a ", x.ndim(), "-D tensor");
  }
  Shape shape;
  Strides strides;
  int64_t offset = 0;
  int axis = 0;
  const auto take = [&](const Span& span) {
    offset += span.start * x.strides()[axis];
    shape.push_back(span.count);
    strides.push_back(span.step * x.strides()[axis++]);
  };
  const auto keep = [&](int count) {
    for (; count > 0; --count) take({0, x.shape()[axis], 1});
  };
  bool has_ellipsis = false;
  for (const Index& index : key) {
    if (const Slice* slice = std::get_if<Slice>(&index)) {
      take(span_of(*slice, x.shape()[axis]));
    } else if (const int64_t* position = std::get_if<int64_t>(&index)) {
      const int64_t length = x.shape()[axis];
      if (*position < -length || *position >= length) refuse_index(*position, axis, length);
      offset += (*position < 0 ? *position + length : *position) * x.strides()[axis++];
    } else if (std::holds_alternative<NewAxis>(index)) {
      shape.push_back(1);
      strides.push_back(0);
    } else {
      keep(x.ndim() - named);
      has_ellipsis = true;
    }
  }
  keep(x.ndim() - axis);
  const Tensor result = x.view(shape, strides, x.size() == 0 ? 0 : offset);
  return shape.empty() && !has_ellipsis ? contiguous_copy(result) : result;
}

}  // namespace opweave::checked
