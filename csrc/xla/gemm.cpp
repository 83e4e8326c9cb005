#include "xla/gemm.h"

#include <climits>

#include "core/scalar.h"
#include "cpu/matmul/blas.h"

namespace opweave::xla {
namespace {

using Gemm = void(const char* turns_a, const char* turns_b, const int* m, const int* n,
                  const int* k, const void* alpha, const void* a, const int* a_stride,
                  const void* b, const int* b_stride, const void* beta, void* c,
                  const int* c_stride);

std::array<void*, 4> gemms;

// To Fortran, a row-major matrix is its own transpose.
struct Layout {
  explicit Layout(const Tensor& x) {
    const int last = x.ndim() - 1;
    const int64_t size = itemsize(x.dtype()), rows = x.shape()[last - 1], columns = x.shape()[last];
    const int64_t down = x.strides()[last - 1], along = x.strides()[last];
    const bool is_row_major =
        (columns == 1 || along == size) && (rows == 1 || down >= columns * size);
    turn = is_row_major ? 'N' : 'T';
    stride =
        is_row_major ? (rows == 1 ? columns : down / size) : (columns == 1 ? rows : along / size);
  }

  char turn;
  int64_t stride;
};

void multiply(const ProductJob& job) {
  const Layout left(job.left), right(job.right);
  if (std::max({job.rows(), job.columns(), job.depth(), left.stride, right.stride}) > INT_MAX) {
    const cpu::BlasScope own(nullptr);
    return cpu::matmul(job);
  }
  const DType dtype = job.result.dtype();
  Gemm* gemm = reinterpret_cast<Gemm*>(
      gemms[2 * (kind_of(dtype) == Kind::complex) + (alignment(dtype) == sizeof(double))]);
  const int rows = job.rows(), columns = job.columns(), depth = job.depth();
  const int left_stride = left.stride, right_stride = right.stride;
  const Value one = Scalar(1).to(dtype), zero = Scalar(0).to(dtype);
  const int64_t area = job.rows() * job.columns();
  for (int64_t i = 0; i * area < job.result.size(); ++i) {
    gemm(&right.turn, &left.turn, &columns, &rows, &depth, &one,
         cpu::matrix_of(job.right, job.result, i), &right_stride,
         cpu::matrix_of(job.left, job.result, i), &left_stride, &zero,
         job.result.data() + i * area * itemsize(dtype), &columns);
  }
}

}  // namespace

void set_gemms(const std::array<void*, 4>& functions) { gemms = functions; }

cpu::Blas gemm_blas() { return gemms[0] ? multiply : nullptr; }

}  // namespace opweave::xla
