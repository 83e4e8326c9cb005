// One number, held exactly until the dtype that it must take is known.
#pragma once

#include <complex>
#include <iosfwd>
#include <optional>

#include "core/dtype.h"

namespace opweave {

class Scalar {
 public:
  // C++ numbers, like Python's, have a kind but no dtype: they take that of a tensor they meet.
  Scalar() = default;
  template <OneOf<bool> T>
  Scalar(T value) : kind_(Kind::boolean), magnitude_(value) {}
  template <Integer T>
  Scalar(T value)
      : negative_(std::cmp_less(value, 0)),
        magnitude_(negative_ ? 0 - static_cast<uint64_t>(value) : static_cast<uint64_t>(value)) {}
  template <Float T>
  Scalar(T value) : kind_(Kind::floating), real_(value) {}
  template <Float T>
  Scalar(std::complex<T> value) : kind_(Kind::complex), real_(value.real()), imag_(value.imag()) {}

  // The integer `leading_bits * 2^shift`. If lower bits were dropped, the last one must be set.
  static Scalar big_integer(bool negative, uint64_t leading_bits, int shift);

  // An element of a tensor, which keeps its dtype. It need not be aligned.
  static Scalar load(DType dtype, const void* element);

  Kind kind() const { return kind_; }
  std::optional<DType> dtype() const { return dtype_; }

  // For a bool or an integer, and an integer dtype.
  bool is_negative() const { return negative_; }
  bool fits(DType dtype) const;

  // Rounds once. Throws if an integer dtype cannot hold the whole part, or for complex to real.
  Value to(DType dtype) const;

  template <class T>
  T as() const {
    const Value value = to(dtype_of<T>());
    T element;
    __builtin_memcpy(&element, &value, sizeof(T));
    return element;
  }

  friend std::ostream& operator<<(std::ostream& stream, const Scalar& scalar);

 private:
  template <class T>
  T convert() const;
  template <Integer T>
  T to_integer() const;
  double to_double(bool for_narrower_type) const;

  Kind kind_ = Kind::integer;
  std::optional<DType> dtype_;
  bool negative_ = false;
  int shift_ = 0;
  uint64_t magnitude_ = 0;
  double real_ = 0;
  double imag_ = 0;
};

}  // namespace opweave
