#include "xla/arguments.h"

#include <charconv>
#include <cmath>
#include <cstring>

namespace opweave::xla {
namespace {

using runner::Given;

[[noreturn]] void refuse() {
  fail(Error::Kind::runtime, "the program was not compiled for this op; trace it again");
}

// The narrowest in which a number with no dtype loses nothing, but for a huge integer.
DType holder_of(const Scalar& number) {
  if (number.kind() != Kind::integer || number.fits(DType::int64)) {
    return default_dtype(number.kind());
  }
  return number.fits(DType::uint64) ? DType::uint64 : DType::float64;
}

Scalar without_dtype(const Scalar& number) {
  if (number.kind() == Kind::boolean) return number.as<bool>();
  if (number.kind() == Kind::floating) return number.as<double>();
  if (number.kind() == Kind::complex) {
    const Value value = number.to(DType::complex128);
    double parts[2];
    std::memcpy(parts, &value, sizeof parts);
    return std::complex(parts[0], parts[1]);
  }
  return number.is_negative() ? Scalar(number.as<int64_t>()) : Scalar(number.as<uint64_t>());
}

Scalar huge_integer(double rounded) {
  int exponent = 0;
  const double fraction = std::frexp(std::abs(rounded), &exponent);
  return Scalar::big_integer(rounded < 0, std::ldexp(fraction, 64), exponent - 64);
}

class Writer {
 public:
  void operator()(std::monostate) { put("none"); }
  void operator()(DType dtype) { put("dtype", dtype); }
  void operator()(Device) { put("device"); }
  void operator()(std::string_view word) { put("word", word); }
  void operator()(const Tensors& tensors) { put("buffers", tensors.size()); }
  void operator()(const Shape& shape) { put_list("shape", shape); }
  void operator()(const Axes& axes) { axes.all() ? put("all") : put_list("axes", axes.listed()); }
  void operator()(const Operand& x) { x.tensor() ? put("buffer") : (*this)(x.number()); }

  void operator()(const AxisPairs& pairs) {
    if (const int64_t* count = std::get_if<int64_t>(&pairs)) return put("last", *count);
    put_list("pair", std::get<1>(pairs).first);
    put_list("with", std::get<1>(pairs).second);
  }

  void operator()(const Scalar& number) {
    const DType dtype = number.dtype().value_or(holder_of(number));
    const Value value = number.to(dtype);
    int64_t bits[2] = {};
    std::memcpy(bits, &value, itemsize(dtype));
    const bool is_huge = number.kind() != kind_of(dtype);
    put(number.dtype() ? "typed" : is_huge ? "huge" : "number", dtype, bits[0], bits[1]);
  }

  void put(const auto&... words) { ((text << words << ' '), ...); }

  std::ostringstream text;

 private:
  void put_list(const char* tag, const Shape& integers) {
    put(tag, integers.size());
    for (const int64_t integer : integers) put(integer);
  }
};

class Reader {
 public:
  Reader(std::string_view text, std::span<const Tensor> buffers, Device device)
      : words_(text), buffers_(buffers), device_(device) {}

  bool is_done() const { return words_.empty() && buffers_.empty(); }

  Given next(abi::Type type) {
    const std::string_view tag = words_.word();
    if (tag == "buffer") return Given(std::in_place_type<Operand>, buffer());
    // An op with no tensors learns from nothing else where to run.
    if (type == abi::Type::device && (tag == "device" || device_.is_cuda())) return device_;
    if (tag == "none") return std::monostate();
    if (tag == "traced") return attribute(buffer().item(), type);
    if (tag == "dtype") return dtype();
    if (tag == "word") return words_.word();
    if (tag == "shape") return Given(std::in_place_type<Shape>, list());
    if (tag == "axes") return Given(std::in_place_type<Axes>, list());
    if (tag == "all") return Axes();
    if (tag == "last") return AxisPairs(words_.integer());
    if (tag == "pair") {
      const Shape first = list();
      words_.word();
      return AxisPairs(std::pair(first, list()));
    }
    if (tag == "buffers") {
      Tensors tensors;
      for (int64_t count = words_.integer(); count > 0; --count) tensors.push_back(buffer());
      return tensors;
    }
    if (runner::is_attribute(type)) return Given(std::in_place_type<Scalar>, number(tag));
    return Given(std::in_place_type<Operand>, number(tag));
  }

 private:
  static Given attribute(const Scalar& number, abi::Type type) {
    const bool is_bits = type == abi::Type::seed && !number.is_negative();
    return Given(std::in_place_type<Scalar>,
                 is_bits ? Scalar(static_cast<int64_t>(number.as<uint64_t>())) : number);
  }

  const Tensor& buffer() {
    if (buffers_.empty()) refuse();
    return std::exchange(buffers_, buffers_.subspan(1)).front();
  }

  DType dtype() {
    const std::optional<DType> named = dtype_named(words_.word());
    if (!named) refuse();
    return *named;
  }

  Shape list() {
    Shape integers;
    for (int64_t count = words_.integer(); count > 0; --count) integers.push_back(words_.integer());
    return integers;
  }

  Scalar number(std::string_view tag) {
    const DType held = dtype();
    const int64_t bits[] = {words_.integer(), words_.integer()};
    const Scalar typed = Scalar::load(held, bits);
    if (tag == "huge") return huge_integer(typed.as<double>());
    return tag == "typed" ? typed : without_dtype(typed);
  }

  Words words_;
  std::span<const Tensor> buffers_;
  const Device device_;
};

}  // namespace

std::string_view Words::word() {
  if (rest_.empty()) refuse();
  const std::string_view word = rest_.substr(0, rest_.find(' '));
  rest_.remove_prefix(std::min(word.size() + 1, rest_.size()));
  return word;
}

int64_t Words::integer() {
  const std::string_view digits = word();
  int64_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc()) refuse();
  return number;
}

std::string written(runner::Values given, const std::vector<bool>& is_traced) {
  Writer writer;
  writer.text.imbue(std::locale::classic());
  for (size_t i = 0; i < given.size(); ++i) {
    is_traced.at(i) ? writer.put("traced") : std::visit(writer, given[i]);
  }
  return writer.text.str();
}

Arguments::Arguments(const abi::Op& op, std::string_view text, std::span<const Tensor> buffers,
                     Device device) {
  Reader reader(text, buffers, device);
  values_.reserve(op.parameter_count);
  for (int i = 0; i < op.parameter_count; ++i)
    values_.push_back(reader.next(op.parameters[i].type));
  if (!reader.is_done()) refuse();
}

}  // namespace opweave::xla
