#include "ops/selection.h"

#include <numeric>

#include "core/copy.h"
#include "core/overlap.h"
#include "cpu/selection/selection.h"
#include "cuda/backend.h"
#include "ops/called.h"

namespace opweave {
namespace {

// Indices along one evenly spaced axis.
struct Term {
  Tensor indices;
  int64_t length;
  int64_t stride;
  int axis;
};

// Throws for an index that is out of range, and returns whether any is negative.
bool check_range(const Tensor& indices, int64_t length, int axis) {
  if (indices.size() == 0) return false;
  const Tensor extremes[] = {min(indices), max(indices)};
  bool has_negative = false;
  for (const Tensor& extreme : extremes) {
    const Scalar index = extreme.item();
    if (!index.fits(DType::int64) || index.as<int64_t>() < -length || index.as<int64_t>() >= length)
      refuse_index(index, axis, length);
    has_negative |= index.is_negative();
  }
  return has_negative;
}

void check_range(const Selection& selection) {
  if (selection.promise == Promise::none)
    check_range(selection.indices, selection.length, selection.axis);
}

Term term_for(const Tensor& x, const Lookup& lookup, int64_t length, int64_t stride) {
  const Tensor& indices = lookup.indices;
  if (kind_of(indices.dtype()) != Kind::integer)
    fail(Error::Kind::type, "indices must be integers, not ", indices.dtype());
  check_same_device(x.device(), indices.device());
  // The largest would turn into negative indices, which are in range.
  if (indices.dtype() == DType::uint64) check_range(indices, length, lookup.axis_in_errors);
  return {conformed(indices, DType::int64, x.device(), !indices.is_aligned()), length, stride,
          lookup.axis_in_errors};
}

std::vector<Term> terms_for(const Tensor& x, std::span<const Lookup> lookups) {
  std::vector<Term> terms;
  for (const Lookup& lookup : lookups) {
    const int64_t* first = x.shape().begin() + lookup.axis;
    const Shape lengths(first, first + lookup.axis_count);
    if (const auto stride = flat_stride(x, lookup.axis, lookup.axis_count)) {
      terms.push_back(term_for(x, lookup, checked_size(lengths, 1), *stride));
      continue;
    }
    for (int axis = lookup.axis; Tensor& coordinates : unravel(lookup.indices, lengths)) {
      terms.push_back({std::move(coordinates), x.shape()[axis], x.strides()[axis], axis});
      ++axis;
    }
  }
  return terms;
}

Shape broadcast_shape(std::span<const Term> terms) {
  Shape shape;
  for (const Term& term : terms) {
    try {
      shape = broadcast_shapes(shape, term.indices.shape());
    } catch (const Error&) {
      fail(Error::Kind::index, "indices of shapes ", shape, " and ", term.indices.shape(),
           " do not broadcast together");
    }
  }
  return shape;
}

// One term that reaches what several do together, from the lowest address that they can. That is
// `offset` bytes from the element at index zero.
Term summed(std::span<const Term> terms, const Shape& shape, int64_t& offset) {
  int64_t unit = 0;
  for (const Term& term : terms) unit = std::gcd(unit, term.stride);
  if (unit == 0) unit = 1;

  const bool is_used = checked_size(shape, 1) != 0;
  Term sum{terms[0].indices, 1, unit, 0};
  for (const Term& term : terms) {
    Tensor steps = term.indices;
    if (is_used && check_range(steps, term.length, term.axis))
      steps = where(steps < 0, steps + term.length, steps);
    if (term.stride < 0) {
      steps = term.length - 1 - steps;
      offset += (term.length - 1) * term.stride;
    }
    const int64_t scale = std::abs(term.stride) / unit;
    if (scale != 1) steps = steps * scale;
    sum.indices = &term == &terms[0] ? steps : sum.indices + steps;
    sum.length += (term.length - 1) * scale;
  }
  return sum;
}

}  // namespace

void refuse_index(const Scalar& index, int axis, int64_t length) {
  fail(Error::Kind::index, "index ", index, " is out of range for axis ", axis, " of length ",
       length);
}

std::optional<int64_t> flat_stride(const Tensor& x, int first, int count) {
  if (x.size() == 0) return 0;
  int64_t stride = 0;
  int64_t length = 1;
  for (int axis = first + count - 1; axis >= first; --axis) {
    if (x.shape()[axis] == 1) continue;
    if (length == 1) stride = x.strides()[axis];
    if (x.strides()[axis] != stride * length) return std::nullopt;
    length *= x.shape()[axis];
  }
  return stride;
}

std::vector<Tensor> unravel(Tensor positions, const Shape& shape) {
  std::vector<Tensor> coordinates;
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    const Tensor outer = floor_divide(positions, shape[axis]);
    const Tensor inner = outer * shape[axis];
    coordinates.push_back(subtract(positions, inner, &inner));
    positions = outer;
  }
  coordinates.push_back(positions);
  std::ranges::reverse(coordinates);
  return coordinates;
}

Selection select(const Tensor& x, std::span<const Lookup> lookups, int position, Promise promise) {
  const std::vector<Term> terms = terms_for(x, lookups);
  const Shape inserted = broadcast_shape(terms);
  int64_t offset = 0;
  const Term term = terms.size() == 1 ? terms[0] : summed(terms, inserted, offset);
  if (terms.size() > 1) promise = std::max(promise, Promise::in_range);

  AxisSet looked_up;
  for (const Lookup& lookup : lookups) {
    for (int i = 0; i < lookup.axis_count; ++i) looked_up.set(lookup.axis + i);
  }
  Shape shape;
  Strides strides;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (looked_up[axis]) continue;
    shape.push_back(x.shape()[axis]);
    strides.push_back(x.strides()[axis]);
  }
  const int kept = shape.size();
  for (int64_t length : inserted) {
    shape.push_back(length);
    strides.push_back(0);
  }
  for (Shape* each : {&shape, &strides})
    std::rotate(each->begin() + position, each->begin() + kept, each->end());

  Shape index_shape = inserted;
  Strides index_strides = term.indices.strides();
  for (int axis = position; axis < kept; ++axis) {
    index_shape.push_back(1);
    index_strides.push_back(0);
  }
  return {.origin = x.view(shape, strides, offset),
          .indices = term.indices.view(index_shape, index_strides),
          .length = term.length,
          .stride = term.stride,
          .axis = term.axis,
          .promise = promise};
}

Selection select_in_rows(const Tensor& x, const Lookup& lookup, Promise promise) {
  const int axis = lookup.axis;
  const Term term = term_for(x, lookup, x.shape()[axis], x.strides()[axis]);
  if (term.indices.ndim() != x.ndim()) {
    fail(Error::Kind::value, "the indices must be ", x.ndim(), "-D like the tensor, not ",
         term.indices.ndim(), "-D");
  }
  Shape shape = x.shape();
  Strides strides;
  for (int i = 0; i < x.ndim(); ++i) {
    const int64_t wanted = term.indices.shape()[i];
    if (i == axis || shape[i] == 1) shape[i] = wanted;
    if (wanted != shape[i] && wanted != 1) {
      fail(Error::Kind::index, "indices of shape ", term.indices.shape(),
           " do not broadcast with shape ", x.shape(), " outside axis ", axis);
    }
    strides.push_back(i == axis ? 0 : x.broadcast_stride(i, x.ndim()));
  }
  return {x.view(shape, strides), term.indices, term.length, term.stride, axis, promise};
}

Tensor gather(const Selection& selection) {
  const Tensor& origin = selection.origin;
  Tensor result(origin.shape(), origin.dtype(), origin.device());
  if (result.size() == 0) {
    check_range(selection);
  } else if (origin.device().is_cuda()) {
    check_range(selection);
    cuda::gather(result, selection);
  } else if (!cpu::gather(result, selection)) {
    check_range(selection.indices, selection.length, selection.axis);
    fail(Error::Kind::index, "the indices changed while they were being read");
  }
  return result;
}

Tensor assignable(const Tensor& target, const Shape& shape, const Tensor& values) {
  check_same_device(target.device(), values.device());
  check_writable(target);
  const Tensor trimmed = without_leading_ones(values, shape.size());
  if (!broadcasts_to(trimmed.shape(), shape))
    fail(Error::Kind::value, "cannot broadcast shape ", values.shape(), " to ", shape);
  return conformed(trimmed, target.dtype(), target.device(), may_overlap(target, values));
}

Tensor without_leading_ones(const Tensor& values, int ndim) {
  const Shape& shape = values.shape();
  int first = 0;
  while (values.ndim() - first > ndim && shape[first] == 1) ++first;
  if (first == 0) return values;
  return values.view({shape.begin() + first, shape.end()},
                     {values.strides().begin() + first, values.strides().end()});
}

void scatter(const Tensor& target, const Selection& selection, const Tensor& values) {
  const Tensor source = assignable(target, selection.origin.shape(), values);
  Selection stable = selection;
  if (may_overlap(target, selection.indices)) stable.indices = contiguous_copy(selection.indices);
  check_range(stable);
  if (stable.origin.size() != 0)
    (target.device().is_cuda() ? cuda::scatter : cpu::scatter)(stable, source);
}

}  // namespace opweave
