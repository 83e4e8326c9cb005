// The generated C++ API, in a program that links no Python.
#include <cmath>
#include <cstdio>
#include <vector>

#include "cpp/ops.h"

namespace {

using namespace opweave;

int passed = 0;
int failed = 0;

void check(bool holds, int line) {
  if (!holds) std::printf("failed at line %d\n", line);
  ++(holds ? passed : failed);
}
#define CHECK(...) check((__VA_ARGS__), __LINE__)

template <class T>
Tensor vector_of(const std::vector<T>& values) {
  Tensor tensor({std::ssize(values)}, dtype_of<T>());
  std::copy(values.begin(), values.end(), reinterpret_cast<T*>(tensor.data()));
  return tensor;
}

template <class T>
bool holds(const Tensor& tensor, const std::vector<T>& expected) {
  const Tensor flat = reshape(tensor, {-1}, true);
  const T* first = reinterpret_cast<const T*>(flat.data());
  return tensor.dtype() == dtype_of<T>() && std::vector<T>(first, first + flat.size()) == expected;
}

template <class Function>
bool throws(Error::Kind kind, const Function& function) {
  try {
    function();
  } catch (const Error& error) {
    return error.kind() == kind;
  }
  return false;
}

void scalars_go_on_either_side() {
  const Tensor t = vector_of<float>({1, 2, 4});
  CHECK(holds<float>(2 - t, {1, 0, -2}));
  CHECK(holds<float>(t - 2, {-1, 0, 2}));
  CHECK(holds<float>(3 / t, {3, 1.5, 0.75}));
  CHECK(holds<float>(-t * 0.5 + t, {0.5, 1, 2}));
  CHECK(holds<float>(41 / vector_of<float>({41}), {1}));
  CHECK((t * std::complex(0.0, 1.0)).dtype() == DType::complex64);

  const Tensor bytes = vector_of<uint8_t>({3});
  CHECK(holds<uint8_t>(2 - bytes, {255}));
  CHECK(holds<double>(bytes / 256, {0.01171875}));
  CHECK(holds<int64_t>(INT64_MAX - vector_of<int64_t>({1}), {INT64_MAX - 1}));
  CHECK(throws(Error::Kind::overflow, [&] { return 300 - bytes; }));
}

void operators_work_in_place() {
  const Tensor t = reshape(vector_of<int32_t>({0, 1, 2, 3}), {2, 2});
  t += permute_dims(t, {1, 0});
  t *= 2;
  t -= 1;
  CHECK(holds<int32_t>(t, {-1, 5, 5, 11}));
  CHECK(throws(Error::Kind::type, [&] { t /= 2; }));
  CHECK(holds<int32_t>(t, {-1, 5, 5, 11}));

  const Tensor real = ones({2});
  real /= 4;
  CHECK(holds<double>(real, {0.25, 0.25}));
}

void every_operator_that_cpp_has() {
  const Tensor t = vector_of<int32_t>({-7, 6});
  CHECK(holds<int32_t>(t % 4, {1, 2}));
  CHECK(holds<int32_t>(((~t & 7) | 8) ^ (+t >> 1 << 2), {-2, 5}));
  CHECK(holds<int32_t>(where(t < 0, 1, t), {1, 6}));
  CHECK(all((t <= 6) & (7 > t) & (t >= -7) & (t != 0) & (t == t)).item().as<bool>());
  CHECK(all(t < UINT64_MAX).item().as<bool>());
  t <<= 1;
  t %= 5;
  t |= 4;
  CHECK(holds<int32_t>(t, {5, 6}));
}

void ops_share_names_with_the_c_library() {
  const Tensor t = vector_of<double>({-0.0, -2});
  CHECK(holds<double>(pow(abs(t), 2), {0, 4}));
  CHECK(all(signbit(t) & ~isnan(t)).item().as<bool>());
  CHECK(max(exp(t)).item().as<double>() == exp(0.0) && abs(-2) == 2);
}

void reductions_and_fills() {
  const Tensor t = fill_constant({2, 3}, DType::uint8, 200);
  CHECK(holds<uint64_t>(sum(t), {1200}));
  CHECK(holds<uint64_t>(sum(t, 0), {400, 400, 400}));
  CHECK(sum(t, {0, -1}, std::nullopt, true).shape() == Shape{1, 1});
  CHECK(holds<uint64_t>(reduce_as(t, zeros({2, 1})), {600, 600}));
  CHECK(numel(t).item().as<int64_t>() == 6);
  CHECK(sum(full({1 << 22}, 0.5)).item().as<double>() == 1 << 21);
  CHECK(throws(Error::Kind::axis, [&] { return sum(t, 2); }));
  CHECK(throws(Error::Kind::value, [&] { return t + ones({4}); }));
}

void the_manuals_example() {
  const opweave::Tensor x = opweave::full({2, 3}, 4.0);
  x -= 3 / x;
  const double total = opweave::sum(x).item().as<double>();
  CHECK(total == 19.5);
}

void matrices_multiply_without_a_blas() {
  const Tensor t = reshape(vector_of<double>({1, 2, 3, 4, 5, 6}), {2, 3});
  CHECK(holds<double>(matmul(t, permute_dims(t, {1, 0})), {14, 32, 32, 77}));
  CHECK(holds<double>(tensordot(t, t, std::pair(Shape{0}, Shape{0})),
                      {17, 22, 27, 22, 29, 36, 27, 36, 45}));
  const Tensor z = full({3}, std::complex(1.0, 2.0));
  CHECK(all(matmul(z, z) == std::complex(-9.0, 12.0)).item().as<bool>());

  // A running float32 total would stop at 2^24.
  const Tensor long_row = ones({(1 << 24) + 1000}, DType::float32);
  CHECK(holds<float>(matmul(long_row, long_row), {(1 << 24) + 1000}));
}

void several_results_come_as_an_array() {
  const auto [values, counts] = unique_counts(vector_of<int32_t>({3, 1, 3}));
  CHECK(holds<int32_t>(values, {1, 3}) && holds<int64_t>(counts, {1, 2}));
}

}  // namespace

int main() {
  the_manuals_example();
  scalars_go_on_either_side();
  operators_work_in_place();
  every_operator_that_cpp_has();
  ops_share_names_with_the_c_library();
  reductions_and_fills();
  matrices_multiply_without_a_blas();
  several_results_come_as_an_array();
  std::printf("%d checks held, %d did not\n", passed, failed);
  return failed != 0;
}
