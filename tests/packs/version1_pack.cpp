// A pack's library in version 1 of the ABI. It shares no header with the runtime, so it stays so.
#include <cstdint>
#include <type_traits>

namespace {

enum DType : uint8_t { kBool = 0, kInt64 = 4, kUInt64 = 8, kHalf = 9, kFloat = 11, kDouble = 12 };
enum Action : uint8_t { kOverElements = 1, kMap = 2, kFold = 3, kStore = 7 };
constexpr uint8_t kMax = 2;

using Map = void(void* const* outputs, const void* const* inputs, int64_t count, const void*);

struct Variable {
  DType dtype;
  bool per_row;
};

struct Step {
  Action action;
  uint8_t reduction;
  bool is_repeat;
  uint8_t input_count, output_count, inputs[32], outputs[32];
  Map* map;
};

struct Program {
  const Variable* variables;
  int variable_count;
  const Step* steps;
  int step_count;
  bool needs_elements, needs_order, scans;
};

struct Output {
  DType result, stores;
  bool per_row;
};

struct Kernel {
  const char* name;
  DType dtype;
  int output_count;
  Output outputs[8];
  DType loads[12];
  Map* map;
  const Program* rows;
};

struct Parameter {
  const char* name;
  uint8_t type;
  const char* fallback;
  bool has_dtype;
  DType dtype;
};

struct Op {
  const char* name;
  uint8_t form;
  uint32_t dtypes;
  const Parameter* parameters;
  int32_t parameter_count, positional_only_count, positional_count, output_count;
  const Kernel* kernels[3];
  const char* cuda_source;
  bool is_exact, takes_initial;
  void* native;
};

struct Table {
  int32_t version, op_count;
  const Op* ops;
};

template <class X, class Y, class Result, Result function(X, Y)>
void map(void* const* outputs, const void* const* inputs, int64_t count, const void*) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<Result*>(outputs[0])[i] =
        function(static_cast<const X*>(inputs[0])[i], static_cast<const Y*>(inputs[1])[i]);
  }
}

template <class T>
T subtract(T x, T y) {
  return x - y;
}

template <class X, class Y>
bool less(X x, Y y) {
  if constexpr (std::is_floating_point_v<X>) return x < y;
  return static_cast<__int128>(x) < static_cast<__int128>(y);
}

// x - max(x)
template <class T, DType type>
struct Centred {
  static constexpr Variable kVariables[] = {{type, false}, {type, true}, {type, false}};
  static constexpr Step kSteps[] = {
      {kOverElements},
      {kFold, kMax, false, 1, 1, {0}, {1}},
      {kOverElements},
      {kMap, 0, false, 2, 1, {0, 1}, {2}, map<T, T, T, subtract>},
      {kStore, 0, false, 1, 1, {2}, {0}},
  };
  static constexpr Program kProgram{kVariables, 3, kSteps, 5, true};

  static constexpr Kernel serving(DType dtype) {
    return {"", dtype, 1, {{dtype, type}}, {type}, nullptr, &kProgram};
  }
};

template <class X, class Y>
constexpr Kernel below(DType dtype, DType x, DType y) {
  return {"", dtype, 1, {{kBool, kBool}}, {x, y}, map<X, Y, bool, less>};
}

constexpr Kernel kCentred[] = {
    Centred<float, kFloat>::serving(kHalf),
    Centred<float, kFloat>::serving(kFloat),
    Centred<double, kDouble>::serving(kDouble),
};
constexpr Kernel kBelow[] = {
    below<int64_t, int64_t>(kInt64, kInt64, kInt64),
    below<uint64_t, uint64_t>(kUInt64, kUInt64, kUInt64),
    below<float, float>(kHalf, kFloat, kFloat),
    below<double, double>(kDouble, kDouble, kDouble),
    below<int64_t, uint64_t>(kInt64, kInt64, kUInt64),
    below<uint64_t, int64_t>(kInt64, kUInt64, kInt64),
};

constexpr Parameter kOperands[] = {{"x"}, {"y"}};
constexpr uint32_t kFloats = 1 << kHalf | 1 << kFloat | 1 << kDouble;
constexpr uint32_t kCompared = 1 << kInt64 | 1 << kUInt64 | 1 << kHalf | 1 << kDouble;
constexpr Op kOps[] = {
    {"centred", 0, kFloats, kOperands, 1, 0, 1, 1, {kCentred, kCentred, kCentred}},
    {"below", 0, kCompared, kOperands, 2, 0, 2, 1, {kBelow, kBelow, kBelow}, nullptr, true},
};
constexpr Table kTable{1, 2, kOps};

}  // namespace

extern "C" const void* opweave_pack() { return &kTable; }
