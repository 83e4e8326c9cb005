#include "core/scalar.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <iomanip>

#include "core/error.h"
#include "math/cast.h"

namespace opweave {

Scalar Scalar::big_integer(bool negative, uint64_t leading_bits, int shift) {
  Scalar scalar(leading_bits);
  scalar.negative_ = negative;
  scalar.shift_ = shift;
  return scalar;
}

Scalar Scalar::load(DType dtype, const void* element) {
  Scalar scalar = with_element_type(dtype, [&]<class T>(T value) -> Scalar {
    if constexpr (is_same<T, bool>) {
      return *static_cast<const uint8_t*>(element) != 0;
    } else {
      std::memcpy(&value, element, sizeof(T));
      if constexpr (ComplexFloat<T>) {
        return std::complex(value.real, value.imag);
      } else if constexpr (Half<T>) {
        return math::widen(value);
      } else {
        return value;
      }
    }
  });
  scalar.dtype_ = dtype;
  return scalar;
}

bool Scalar::fits(DType dtype) const {
  if (shift_ != 0 || (negative_ && !info(dtype).is_signed)) return false;
  return std::cmp_less_equal(std::bit_width(magnitude_ - negative_), info(dtype).digits);
}

Value Scalar::to(DType dtype) const {
  if (kind_ == Kind::complex) check_castable(dtype_.value_or(DType::complex128), dtype);
  return with_element_type(dtype, [&]<class T>(T) {
    const T element = convert<T>();
    Value value{};
    std::memcpy(&value, &element, sizeof(T));
    return value;
  });
}

template <class T>
T Scalar::convert() const {
  if constexpr (is_same<T, bool>) {
    return magnitude_ != 0 || real_ != 0 || imag_ != 0;
  } else if constexpr (Integer<T>) {
    return to_integer<T>();
  } else if constexpr (ComplexFloat<T>) {
    return math::cast<T>(Complex128{to_double(is_same<T, Complex64>), imag_});
  } else {
    return math::cast<T>(to_double(!is_same<T, double>));
  }
}

template <Integer T>
T Scalar::to_integer() const {
  Scalar whole = *this;
  if (kind_ == Kind::floating) {
    if (std::isnan(real_)) fail(Error::Kind::value, "cannot convert NaN to ", dtype_of<T>());
    const double magnitude = std::abs(real_);
    whole = big_integer(real_ <= -1, math::cast<uint64_t>(magnitude), magnitude >= 0x1p64);
  }
  if (!whole.fits(dtype_of<T>())) {
    fail(Error::Kind::overflow, *this, " is out of range for ", dtype_of<T>());
  }
  return static_cast<T>(whole.negative_ ? 0 - whole.magnitude_ : whole.magnitude_);
}

double Scalar::to_double(bool for_narrower_type) const {
  if (kind_ >= Kind::floating) return real_;
  double value = for_narrower_type ? math::to_odd_double(magnitude_) : magnitude_;
  if (shift_ != 0) value = std::ldexp(value, shift_);
  if (std::isinf(value)) fail(Error::Kind::overflow, *this, " is too large for any float");
  return negative_ ? -value : value;
}

std::ostream& operator<<(std::ostream& stream, const Scalar& scalar) {
  if (scalar.kind_ == Kind::complex) return stream << std::complex(scalar.real_, scalar.imag_);
  if (scalar.kind_ == Kind::floating) return stream << std::setprecision(17) << scalar.real_;
  if (scalar.shift_ != 0) return stream << "an integer of " << 64 + scalar.shift_ << " bits";
  return stream << (scalar.negative_ ? "-" : "") << scalar.magnitude_;
}

}  // namespace opweave
