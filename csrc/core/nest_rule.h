// The shape rule of an indexed op. The runtime uses it on integers, and compilers on symbols.
#pragma once

#include <optional>
#include <vector>

#include "core/error.h"
#include "core/nest.h"

namespace opweave {

// `Arithmetic` has the types `Number` and `Shape`, `broadcast` of two shapes, and `apply` of a
// NestLength::Kind to two numbers.
template <class Arithmetic>
class NestRule {
 public:
  using Number = typename Arithmetic::Number;
  using Shape = typename Arithmetic::Shape;
  using Kind = NestLength::Kind;

  // `shapes` has a null for each input that was not given as a tensor or a number.
  template <class Attribute>
  NestRule(const Nest& nest, const Arithmetic& arithmetic, std::span<const Shape* const> shapes,
           const Attribute& attribute)
      : nest_(nest), arithmetic_(arithmetic), known_(nest.lengths.count) {
    for (int i = 0; i < nest.lengths.count; ++i) {
      const NestLength& length = nest.lengths[i];
      if (length.kind == Kind::literal) known_[i].value.emplace(length.value);
      if (length.kind == Kind::attribute) known_[i].value.emplace(attribute(length.value));
    }
    for (int i = 0; i < nest.inputs.count; ++i) {
      if (shapes[i]) add_batch(nest.inputs[i], *shapes[i]);
    }
    const auto each_axis = [&](const auto& visit) {
      for (int i = 0; i < nest.inputs.count; ++i) {
        if (shapes[i]) for_axes_of(nest.inputs[i], *shapes[i], visit);
      }
    };
    each_axis([&](const Axis& axis) { axis.lengths.size() == 1 && solve(axis); });
    for (bool has_learnt = true; std::exchange(has_learnt, false);) {
      compute();
      each_axis([&](const Axis& axis) { has_learnt |= solve(axis); });
    }
    for (int i = 0; i < nest.lengths.count; ++i) {
      if (nest.lengths[i].kind == Kind::named && !known_[i].value) known_[i].value.emplace(0);
    }
    compute();
    each_axis([&](const Axis& axis) { check(axis); });
    for (const NestTensor& tensor : nest.inputs) check_signs(tensor);
    for (const NestTensor& tensor : nest.outputs) check_signs(tensor);
  }

  const Shape& batch() const { return batch_; }
  const Number& length(int number) const { return *known_[number].value; }

  // With the whole batch, if it has one.
  Shape shape_of(const NestTensor& tensor) const {
    Shape shape = tensor.has_batch ? batch_ : Shape();
    for (int i = 0; i < tensor.lengths.count; ++i) {
      const Number& own = length(tensor.lengths[i]);
      if (tensor.continues(i)) {
        shape.back() = arithmetic_.apply(Kind::multiply, shape.back(), own);
      } else {
        shape.push_back(own);
      }
    }
    return shape;
  }

 private:
  struct Known {
    std::optional<Number> value;
    const char* source = nullptr;  // The operand that fixed it.
  };

  struct Axis {
    const NestTensor& tensor;
    int number;
    const Number& found;
    std::span<const int32_t> lengths;
  };

  void add_batch(const NestTensor& tensor, const Shape& shape) {
    const int rank = tensor.rank(), further = static_cast<int>(shape.size()) - rank;
    if (further < 0 || (further > 0 && !tensor.has_batch)) {
      fail(Error::Kind::value, "'", tensor.name, "' must have ",
           tensor.has_batch ? "at least " : "", rank, rank == 1 ? " axis" : " axes",
           ", but its shape is ", arithmetic_.text(shape));
    }
    const Shape own(shape.begin(), shape.begin() + further);
    if (!(own == batch_)) batch_ = arithmetic_.broadcast(batch_, own);
  }

  static void for_axes_of(const NestTensor& tensor, const Shape& shape, const auto& visit) {
    int axis = static_cast<int>(shape.size()) - tensor.rank();
    for (int first = 0, last = 1; first < tensor.lengths.count; first = last++, ++axis) {
      while (tensor.continues(last)) ++last;
      visit(Axis{tensor, axis, shape[axis], {&tensor.lengths[first], tensor.lengths.data + last}});
    }
  }

  // The product of those that are known.
  Number product_of(const Axis& axis) const {
    Number product(1);
    for (const int32_t number : axis.lengths) {
      if (known_[number].value)
        product = arithmetic_.apply(Kind::multiply, product, length(number));
    }
    return product;
  }

  bool solve(const Axis& axis) {
    int missing = -1, count = 0;
    for (const int32_t number : axis.lengths) {
      if (!known_[number].value) missing = number, ++count;
    }
    if (count != 1 || nest_.lengths[missing].kind != Kind::named) return false;
    Number value = axis.found;
    if (axis.lengths.size() > 1) {
      const Number rest = product_of(axis);
      if (rest < Number(1) || !(arithmetic_.apply(Kind::remainder, value, rest) == Number(0))) {
        refuse(axis, "which does not split into ");
      }
      value = arithmetic_.apply(Kind::floor_divide, value, rest);
    }
    known_[missing] = {value, axis.tensor.name};
    return true;
  }

  void compute() {
    for (int i = 0; i < nest_.lengths.count; ++i) {
      const NestLength& own = nest_.lengths[i];
      if (known_[i].value || own.kind == Kind::named) continue;
      if (!known_[own.left].value || !known_[own.right].value) continue;
      const bool divides = own.kind == Kind::floor_divide || own.kind == Kind::remainder;
      if (divides && length(own.right) == Number(0)) {
        fail(Error::Kind::value, "the length `", own.text, "` divides by 0");
      }
      known_[i].value.emplace(arithmetic_.apply(own.kind, length(own.left), length(own.right)));
    }
  }

  void check(const Axis& axis) const {
    if (!(product_of(axis) == axis.found)) refuse(axis, "but it must be ");
  }

  [[noreturn]] void refuse(const Axis& axis, const char* complaint) const {
    std::ostringstream wanted;
    for (const int32_t& number : axis.lengths) {
      wanted << (&number == axis.lengths.data() ? "" : " times ") << nest_.lengths[number].text;
    }
    fail(Error::Kind::value, "axis ", axis.number, " of '", axis.tensor.name, "' has length ",
         axis.found, ", ", complaint, wanted.str(), values_in(axis.lengths));
  }

  void check_signs(const NestTensor& tensor) const {
    for (const int32_t& number : tensor.lengths) {
      if (length(number) < Number(0)) {
        fail(Error::Kind::value, "'", tensor.name, "' cannot have the length `",
             nest_.lengths[number].text, "`, which is ", length(number), values_in({&number, 1}));
      }
    }
  }

  // Such as ", where N is 4 in 'a' and size is 3".
  std::string values_in(std::span<const int32_t> numbers) const {
    std::vector<bool> is_used(nest_.lengths.count);
    for (const int32_t number : numbers) is_used[number] = true;
    for (int i = nest_.lengths.count - 1; i >= 0; --i) {
      const NestLength& own = nest_.lengths[i];
      if (is_used[i] && own.kind > Kind::named) is_used[own.left] = is_used[own.right] = true;
    }
    std::ostringstream text;
    for (int i = 0; i < nest_.lengths.count; ++i) {
      const NestLength& own = nest_.lengths[i];
      const bool has_name = own.kind == Kind::named || own.kind == Kind::attribute;
      if (!is_used[i] || !has_name || !known_[i].value) continue;
      text << (text.tellp() > 0 ? " and " : ", where ") << own.text << " is " << length(i);
      if (known_[i].source) text << " in '" << known_[i].source << "'";
    }
    return text.str();
  }

  const Nest& nest_;
  const Arithmetic& arithmetic_;
  std::vector<Known> known_;
  Shape batch_;
};

}  // namespace opweave
