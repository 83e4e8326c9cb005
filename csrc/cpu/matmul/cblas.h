// The CBLAS calls for one element type, on matrices that lie by rows or by columns.
#pragma once

#include "cpu/matmul/openblas.h"
#include "math/types.h"

namespace opweave::cpu {

template <class T>
struct Matrix {
  const T* data;
  int64_t rows, columns;
  int64_t stride;  // In elements, between the lines that are dense.
  bool is_by_rows;

  int64_t down() const { return is_by_rows ? stride : 1; }
  int64_t along() const { return is_by_rows ? 1 : stride; }
  Matrix transposed() const { return {data, columns, rows, stride, !is_by_rows}; }
  Matrix row_range(int64_t begin, int64_t end) const {
    return {data + begin * down(), end - begin, columns, stride, is_by_rows};
  }
  Matrix column_range(int64_t begin, int64_t end) const {
    return transposed().row_range(begin, end).transposed();
  }
};

// Each result lies by rows that are `stride` elements apart, and need not have been set.
template <class T>
class Cblas {
 public:
  explicit Cblas(const OpenBlas::Routines& routines) : routines_(routines) {}

  void multiply(const Matrix<T>& a, const Matrix<T>& b, T* result, int64_t stride) const {
    if (a.rows == 0 || b.columns == 0) return;
    if (a.rows == 1 && b.columns == 1) return dot(a, b, result);
    if (b.columns == 1) return gemv(a, b, result, stride);
    if (a.rows == 1) return gemv(b.transposed(), a.transposed(), result, 1);
    call(routines_.gemm, kRowMajor, turn(a), turn(b), a.rows, b.columns, a.columns, factor(kOne),
         a.data, a.stride, b.data, b.stride, factor(kZero), result, stride);
  }

  // The lower triangle of `a` times its transpose.
  void lower_square(const Matrix<T>& a, T* result, int64_t stride) const {
    call(routines_.syrk, kRowMajor, kLower, turn(a), a.rows, a.columns, factor(kOne), a.data,
         a.stride, factor(kZero), result, stride);
  }

 private:
  static constexpr int kRowMajor = 101, kColumnMajor = 102, kAsIs = 111, kTransposed = 112,
                       kLower = 122;
  static constexpr T kZero{};
  static constexpr T kOne = [] {
    if constexpr (Float<T>) {
      return T(1);
    } else {
      return T{1, 0};
    }
  }();

  template <class Result = void, class... Arguments>
  static Result call(void* routine, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(routine)(arguments...);
  }

  // CBLAS takes a complex number by its address.
  static auto factor(const T& value) {
    if constexpr (Float<T>) {
      return value;
    } else {
      return &value;
    }
  }

  static int turn(const Matrix<T>& x) { return x.is_by_rows ? kAsIs : kTransposed; }

  void gemv(const Matrix<T>& a, const Matrix<T>& column, T* result, int64_t step) const {
    call(routines_.gemv, a.is_by_rows ? kRowMajor : kColumnMajor, kAsIs, a.rows, a.columns,
         factor(kOne), a.data, a.stride, column.data, column.down(), factor(kZero), result, step);
  }

  void dot(const Matrix<T>& row, const Matrix<T>& column, T* result) const {
    if constexpr (Float<T>) {
      *result =
          call<T>(routines_.dot, row.columns, row.data, row.along(), column.data, column.down());
    } else {
      call(routines_.dot, row.columns, row.data, row.along(), column.data, column.down(), result);
    }
  }

  const OpenBlas::Routines& routines_;
};

}  // namespace opweave::cpu
