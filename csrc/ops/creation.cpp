#include "ops/creation.h"

#include <algorithm>
#include <cmath>

#include "core/copy.h"
#include "ops/called.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

using Wide = __int128;  // Holds the difference of any two integers of a dtype.
using Complex = std::complex<double>;

void fill(const Tensor& part, const Scalar& value) {
  opweave::fill_constant(part.shape(), part.dtype(), value, part.device(), &part);
}

// Sets element i to start + i * step, by doubling what is set. Integers stay exact, as they wrap.
void count_up(const Tensor& line, const Scalar& start, uint64_t step) {
  if (line.size() > 0) fill(sliced(line, 0, 0, 1), start);
  for (int64_t done = 1; done < line.size(); done *= 2) {
    const int64_t length = std::min(done, line.size() - done);
    const uint64_t leap = done * step;
    const Tensor next = sliced(line, 0, done, length);
    const bool wraps = kind_of(line.dtype()) == Kind::integer;
    opweave::add(sliced(line, 0, 0, length), wraps ? Scalar::load(line.dtype(), &leap) : leap,
                 &next);
  }
}

// Working in blocks bounds the memory that filling a line takes.
int64_t block_length(const Tensor& line) {
  return std::min<int64_t>(line.size(), line.device().is_cuda() ? 1 << 22 : 1 << 15);
}

// Sets element i to start + i * step, in double precision.
void fill_ramp(const Tensor& line, const Scalar& start, const Scalar& step) {
  const int64_t block = block_length(line);
  const Tensor positions({block}, DType::float64, line.device());
  count_up(positions, 0, 1);
  for (int64_t done = 0; done < line.size(); done += block) {
    const int64_t length = std::min(block, line.size() - done);
    const Tensor part = sliced(line, 0, done, length);
    if (done > 0) positions += block;
    opweave::add(sliced(positions, 0, 0, length) * step, start, &part);
  }
}

// Like a fill value, each of the floats must fit. The extremes are at the ends.
Tensor as_integers(const Tensor& line, DType dtype) {
  if (line.size() > 0) {
    for (int64_t end : {int64_t{0}, line.size() - 1}) sliced(line, 0, end, 1).item().to(dtype);
  }
  return converted(line, dtype);
}

// Whether int64 or uint64 holds it exactly, even if it was given as a float.
bool is_whole(const Scalar& number) {
  if (number.kind() <= Kind::integer)
    return number.fits(DType::int64) || number.fits(DType::uint64);
  const double value = number.as<double>();
  return value == std::floor(value) && value >= -0x1p63 && value < 0x1p64;
}

Wide widened(const Scalar& whole) {
  return whole.as<double>() < 0 ? Wide{whole.as<int64_t>()} : Wide{whole.as<uint64_t>()};
}

bool is_rounded_by_double(const Scalar& number) {
  return is_whole(number) && static_cast<Wide>(number.as<double>()) != widened(number);
}

Scalar rounded_to_whole(const Scalar& number, bool is_upwards) {
  if (number.kind() <= Kind::integer) return number;
  return is_upwards ? std::ceil(number.as<double>()) : std::floor(number.as<double>());
}

Scalar narrowed(Wide whole) {
  return whole < 0 ? Scalar(static_cast<int64_t>(whole)) : Scalar(static_cast<uint64_t>(whole));
}

// Sets element i of an integer line to start + floor(i * span / steps), exactly.
void fill_fractions(const Tensor& line, Wide start, Wide span, int64_t steps) {
  const Wide remainder = (span % steps + steps) % steps, quotient = (span - remainder) / steps;
  const auto at = [&](int64_t i) { return start + i * quotient + i * remainder / steps; };
  if (line.size() > 0) {
    for (int64_t end : {int64_t{0}, line.size() - 1}) narrowed(at(end)).to(line.dtype());
  }
  // Within a block the numerators fit 64 bits. The rest may wrap, since the results fit.
  const auto bits = [](Wide whole) { return static_cast<uint64_t>(whole); };
  const int64_t block = block_length(line);
  const Tensor positions({block}, DType::uint64, line.device());
  count_up(positions, 0, 1);
  for (int64_t done = 0; done < line.size(); done += block) {
    const Tensor i = sliced(positions, 0, 0, std::min(block, line.size() - done));
    const Tensor numerators = i * bits(remainder) + bits(done * remainder % steps);
    copy_into(sliced(line, 0, done, i.size()),
              opweave::floor_divide(numerators, steps) + i * bits(quotient) + bits(at(done)));
  }
}

Tensor integer_linspace(const Scalar& start, const Scalar& stop, int64_t num, DType dtype,
                        std::optional<Device> device, bool endpoint) {
  // Dropping one end's fraction errs by less than rounding the other end would.
  const Scalar first = is_rounded_by_double(stop) ? rounded_to_whole(start, false) : start;
  const Scalar last = is_rounded_by_double(start) ? rounded_to_whole(stop, false) : stop;
  const bool spans_uint64 = !endpoint && !is_whole(last) && last.as<double>() == 0x1p64;
  if (!is_whole(first) || !(is_whole(last) || spans_uint64)) {
    const Tensor floats = native::linspace(start, stop, num, DType::float64, device, endpoint);
    return as_integers(opweave::floor(floats), dtype);
  }
  const Tensor line = native::empty({num}, dtype, device);
  const Wide end = spans_uint64 ? Wide{1} << 64 : widened(last);
  fill_fractions(line, widened(first), end - widened(first), std::max<int64_t>(num - endpoint, 1));
  return line;
}

Complex as_complex(const Scalar& number) {
  const auto [real, imag] = number.as<Complex128>();
  return {real, imag};
}

// `x` with zeros on one side of a diagonal. The mask is a view of one flag for each diagonal.
Tensor triangle(const Tensor& x, int64_t k, bool keeps_lower) {
  if (x.size() == 0) return contiguous_copy(x);
  const int64_t rows = x.shape()[x.ndim() - 2], columns = x.shape()[x.ndim() - 1];
  const int64_t count = rows + columns - 1;
  const int64_t lower = std::clamp<Wide>(Wide{k} + rows - 1 + keeps_lower, 0, count);
  const Tensor is_kept({count}, DType::bool_, x.device());
  fill(sliced(is_kept, 0, 0, lower), keeps_lower);
  fill(sliced(is_kept, 0, lower, count - lower), !keeps_lower);
  return opweave::where(is_kept.view({rows, columns}, {-1, 1}, rows - 1), x, false);
}

}  // namespace

Tensor empty(const Shape& shape, std::optional<DType> dtype, std::optional<Device> device) {
  return Tensor(shape, dtype.value_or(DType::float64), device.value_or(Device::cpu()));
}

Tensor arange(const Scalar& start, const std::optional<Scalar>& stop, const Scalar& step,
              std::optional<DType> dtype, std::optional<Device> device, const Shape& shape) {
  if (!stop) return native::arange(0, start, step, dtype, device, shape);
  const Kind kind = std::max({start.kind(), stop->kind(), step.kind(), Kind::integer});
  const DType wanted = dtype.value_or(default_dtype(kind));
  const bool wants_integers = kind_of(wanted) == Kind::integer;
  const bool counts_wholes = is_whole(start) && is_whole(step);
  if (wants_integers && kind == Kind::integer && !(counts_wholes && is_whole(*stop))) {
    fail(Error::Kind::overflow, "start, stop and step can have at most 64 bits");
  }
  if (wants_integers && !counts_wholes &&
      (is_rounded_by_double(start) || is_rounded_by_double(step))) {
    fail(Error::Kind::value, "cannot count exactly from ", start, " in steps of ", step,
         "; make both of them integers");
  }
  const int64_t length = shape[0];

  if (wants_integers && counts_wholes) {
    const Wide last = widened(start) + (length - 1) * widened(step);
    if (length > 0 && (last < INT64_MIN || last > Wide{UINT64_MAX})) {
      fail(Error::Kind::overflow, "the range up to ", *stop, " does not fit ", wanted);
    }
    if (length > 0) narrowed(last).to(wanted);
    const Tensor line = native::empty(shape, wanted, device);
    count_up(line, start, static_cast<uint64_t>(widened(step)));
    return line;
  }
  const Tensor line = native::empty(shape, wants_integers ? DType::float64 : wanted, device);
  fill_ramp(line, start.as<double>(), length > 1 ? step.as<double>() : 0.0);
  return wants_integers ? as_integers(line, wanted) : line;
}

Tensor linspace(const Scalar& start, const Scalar& stop, int64_t num, std::optional<DType> dtype,
                std::optional<Device> device, bool endpoint) {
  const DType widest = default_dtype(std::max({start.kind(), stop.kind(), Kind::floating}));
  const DType wanted = dtype.value_or(widest);
  check_castable(widest, wanted);
  if (kind_of(wanted) == Kind::integer) {
    return integer_linspace(start, stop, num, wanted, device, endpoint);
  }

  // Between ends so far apart that their distance overflows, halves do not.
  const Complex first = as_complex(start), last = as_complex(stop);
  const double scale = std::isinf(std::abs(last - first)) ? 2 : 1;
  const double steps = static_cast<double>(std::max<int64_t>(num - endpoint, 1));
  const auto as_scalar = [&](Complex z) { return widest == DType::float64 ? z.real() : Scalar(z); };
  const Tensor line = native::empty({num}, wanted, device);
  const Complex step = (last / scale - first / scale) / steps;
  if (step == 0.0 && last != first && wanted == widest) {  // The step underflows, but not its sums.
    fill_ramp(line, 0.0, 1 / steps);
    opweave::add(line * as_scalar(last - first), as_scalar(first), &line);
  } else {
    fill_ramp(line, as_scalar(first / scale), as_scalar(step));
  }
  if (scale != 1) line *= scale;
  if (num > 0) fill(sliced(line, 0, 0, 1), start);
  if (num > 1 && endpoint) fill(sliced(line, 0, num - 1, 1), stop);
  return line;
}

Tensor eye(int64_t n_rows, std::optional<int64_t> /*n_cols*/, const Scalar& k,
           std::optional<DType> dtype, std::optional<Device> device, const Shape& shape) {
  if (k.kind() > Kind::integer) fail(Error::Kind::type, "k must be an integer, not ", k);
  const int64_t columns = shape[1];
  const Tensor result = native::empty(shape, dtype, device);
  fill(result, 0);
  if (!is_whole(k)) return result;

  const Wide row = std::max<Wide>(-widened(k), 0), column = std::max<Wide>(widened(k), 0);
  const Wide length = std::min(n_rows - row, columns - column);
  if (length <= 0) return result;
  const int64_t size = itemsize(result.dtype());
  const auto offset = static_cast<int64_t>(row * columns + column) * size;
  fill(result.view({static_cast<int64_t>(length)}, {(columns + 1) * size}, offset), 1);
  return result;
}

Tensor tril(const Tensor& x, int64_t k) { return triangle(x, k, true); }
Tensor triu(const Tensor& x, int64_t k) { return triangle(x, k, false); }

}  // namespace opweave::native

namespace opweave {

int64_t checked::steps(const Scalar& start, const Scalar& given_stop, const Scalar& step) {
  using namespace native;
  if (std::max({start.kind(), given_stop.kind(), step.kind()}) == Kind::complex) {
    fail(Error::Kind::type, "complex numbers have no order");
  }
  if (!step.as<bool>()) fail(Error::Kind::value, "step cannot be zero");
  const bool counts_wholes = is_whole(start) && is_whole(step);
  const Scalar stop =
      counts_wholes ? rounded_to_whole(given_stop, step.as<double>() > 0) : given_stop;
  const bool has_whole_ends = is_whole(start) && is_whole(stop);
  double length;  // Exact for all that memory can hold.
  if (has_whole_ends && counts_wholes) {
    const Wide span = widened(stop) - widened(start), stride = widened(step);
    length = static_cast<double>((span + stride + (stride < 0 ? 1 : -1)) / stride);
  } else {
    const double span = has_whole_ends ? static_cast<double>(widened(stop) - widened(start))
                                       : stop.as<double>() - start.as<double>();
    const double stride = step.as<double>();
    // The quotient can underflow, but the start itself is in any range that is not empty.
    const bool has_start = stride < 0 ? span < 0 : span > 0;
    length = std::max(std::ceil(span / stride), has_start ? 1.0 : 0.0);
  }
  if (!(length < 0x1p63)) refuse("cannot count from ", start, " to ", stop, " in steps of ", step);
  return length > 0 ? static_cast<int64_t>(length) : 0;
}

}  // namespace opweave
