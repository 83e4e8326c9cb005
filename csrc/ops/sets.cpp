// Searching and grouping, built from sort, gather and elementwise ops.
#include "ops/sets.h"

#include <cmath>

#include "core/copy.h"
#include "ops/called.h"
#include "ops/masks.h"
#include "ops/selection.h"
#include "ops/sort.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

bool is_complex(const Tensor& x) { return kind_of(x.dtype()) == Kind::complex; }

// These five take 1-D tensors.
Tensor without_first(const Tensor& x, int64_t count = 1) {
  return sliced(x, 0, count, x.size() - count);
}

Tensor without_last(const Tensor& x) { return sliced(x, 0, 0, x.size() - 1); }

Tensor at(const Tensor& x, const Tensor& positions) {
  return gather(select(x, {0, positions}, Promise::in_range));
}

// Complex numbers go by their real and then their imaginary parts, and those with a NaN last.
Tensor sorting_order(const Tensor& x) {
  if (!is_complex(x)) return native::argsort(x, 0, false, true);
  Tensor order = sorting_order(opweave::imag(x));
  for (const Tensor& key : {opweave::real(x), opweave::isnan(x)}) {
    order = at(order, sorting_order(at(key, order)));
  }
  return order;
}

Tensor in_order(const Tensor& x) {
  return is_complex(x) ? at(x, sorting_order(x)) : native::sort(x, 0, false, true);
}

// Many binary searches in step, one for each element of `shape`. Each counts the leading elements
// of `sorted` for which `is_before` holds.
template <class IsBefore>
Tensor count_before(const Tensor& sorted, const Shape& shape, const IsBefore& is_before) {
  const Tensor count = opweave::zeros(shape, DType::int64, sorted.device());
  for (int64_t open = sorted.size(); open > 0;) {
    const int64_t step = std::max<int64_t>(open / 2, 1);
    count += opweave::where(is_before(at(without_first(sorted, step - 1), count)), step, 0);
    open -= step;
  }
  return count;
}

Tensor count_below(const Tensor& sorted, const Operand& x) {
  return count_before(sorted, x.shape(), [&](const Tensor& probe) { return probe < x; });
}

Tensor count_up_to(const Tensor& sorted, const Operand& x) {
  return count_before(sorted, x.shape(), [&](const Tensor& probe) { return probe <= x; });
}

Tensor count_below_complex(const Tensor& sorted, const Tensor& x) {
  const Tensor real = opweave::real(x), imag = opweave::imag(x);
  return count_before(sorted, x.shape(), [&](const Tensor& probe) {
    const Tensor probe_real = opweave::real(probe);
    return opweave::where(probe_real == real, opweave::imag(probe) < imag,
                          (probe_real < real) & (probe == probe));
  });
}

Tensor is_among(const Tensor& x, const Tensor& members) {
  check_same_device(x.device(), members.device());
  if (members.size() == 0) return opweave::zeros(x.shape(), DType::bool_, x.device());
  const DType dtype = promote(x.dtype(), members.dtype());
  const auto as_complex = [&](const Tensor& t) { return conformed(t, dtype, t.device(), false); };
  const Tensor sorted = in_order(flattened(members));
  // Leaving out the last member keeps each count a valid position.
  const Tensor place = kind_of(dtype) == Kind::complex
                           ? count_below_complex(as_complex(without_last(sorted)), as_complex(x))
                           : count_below(without_last(sorted), x);
  return at(sorted, place) == x;
}

// The runs of equal elements in a sorted 1-D tensor. Each NaN is a run by itself.
struct Runs {
  explicit Runs(Tensor elements)
      : sorted(std::move(elements)),
        is_first(opweave::ones(sorted.shape(), DType::bool_, sorted.device())) {
    if (sorted.size() == 0) return;
    const Tensor later = without_first(is_first);
    opweave::not_equal(without_first(sorted), without_last(sorted), &later);
  }

  Tensor values() const { return compress(sorted, is_first); }

  Tensor counts() const {
    const Tensor starts = true_positions(is_first);
    const Tensor ends = opweave::full_like(starts, sorted.size());
    if (starts.size() > 0) copy_into(without_last(ends), without_first(starts));
    return ends -= starts;
  }

  // Each element's run, where `order` says that it came from.
  Tensor inverse(const Tensor& order, const Shape& shape) const {
    const Tensor result(order.shape(), DType::int64, order.device());
    scatter(result, select(result, {0, order}, Promise::distinct),
            opweave::cumulative_sum(is_first) -= 1);
    return opweave::reshape(result, shape);
  }

  Tensor sorted;
  Tensor is_first;
};

Tensor rearranged(const Tensor& x, const Tensor& sorter) {
  if (kind_of(sorter.dtype()) != Kind::integer) {
    fail(Error::Kind::type, "sorter must hold integers, not ", sorter.dtype());
  }
  return gather(select(x, {0, sorter}, Promise::none));
}

}  // namespace

Tensor searchsorted(const Operand& x1, const Operand& x2, std::string_view side,
                    const std::optional<Tensor>& sorter) {
  if (x2.tensor()) check_same_device(x1.device(), x2.device());
  const Tensor sorted = sorter ? rearranged(*x1.tensor(), *sorter) : *x1.tensor();
  const bool is_left = side == "left";
  const Tensor count = is_left ? count_below(sorted, x2) : count_up_to(sorted, x2);
  if (kind_of(x2.dtype()) != Kind::floating) return count;

  // No comparison holds for NaN, which belongs after every number.
  const Tensor is_nan = to_device(opweave::isnan(x2), x1.device());
  return is_left ? opweave::where(is_nan, count_up_to(sorted, INFINITY), count, &count)
                 : opweave::where(is_nan, sorted.size(), count, &count);
}

Tensor isin(const Operand& x1, const Operand& x2, bool invert) {
  const Tensor found = !x2.tensor()   ? x1 == x2
                       : !x1.tensor() ? opweave::any(x1 == x2)
                                      : is_among(*x1.tensor(), *x2.tensor());
  return invert ? opweave::logical_not(found, &found) : found;
}

Tensor unique_values(const Tensor& x) { return Runs(in_order(flattened(x))).values(); }

std::array<Tensor, 2> unique_counts(const Tensor& x) {
  const Runs runs(in_order(flattened(x)));
  return {runs.values(), runs.counts()};
}

std::array<Tensor, 2> unique_inverse(const Tensor& x) {
  const Tensor flat = flattened(x), order = sorting_order(flat);
  const Runs runs(at(flat, order));
  return {runs.values(), runs.inverse(order, x.shape())};
}

std::array<Tensor, 4> unique_all(const Tensor& x) {
  const Tensor flat = flattened(x), order = sorting_order(flat);
  const Runs runs(at(flat, order));
  return {runs.values(), compress(order, runs.is_first), runs.inverse(order, x.shape()),
          runs.counts()};
}

}  // namespace opweave::native
