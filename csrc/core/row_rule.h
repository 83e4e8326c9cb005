// The shape rule of a formula that works along rows.
#pragma once

#include <bit>

#include "core/error.h"
#include "core/shape.h"

namespace opweave {

// `Lengths` is Shape, or a list of the symbols with which a compiler traces a call.
template <class Lengths>
class RowRule {
 public:
  // `elements` is what the sources that are not per row broadcast to.
  RowRule(Lengths&& elements, const Axes& axes, bool scans, bool keepdims, bool include_initial)
      : full_(std::move(elements)), keepdims_(keepdims), include_initial_(include_initial) {
    if (scans && full_.empty()) full_.push_back(1);
    axes_ = axes.among(rank());
    if (scans && axes_.count() != 1) {
      fail(Error::Kind::value, "a running total needs one axis of a ", rank(), "-D tensor");
    }
  }

  // `for_each` calls its argument with the shape of each per-row operand.
  template <class ForEach, class Broadcast>
  void add_per_row(const ForEach& for_each, const Broadcast& broadcast) {
    for_each([&](const Lengths& own) { check_drops_axes(own); });
    for_each([&](const Lengths& own) { set_rows(broadcast(without_axes(), own)); });
  }

  const Lengths& full() const { return full_; }
  AxisSet axes() const { return axes_; }

  // As the caller sees it.
  Lengths of_output(bool per_row) const {
    if (per_row && !keepdims_) return without_axes();
    Lengths shape = full_;
    for (int axis = 0; per_row && axis < rank(); ++axis) {
      if (axes_[axis]) shape[axis] = 1;
    }
    if (include_initial_) shape[scan_axis()] = shape[scan_axis()] + 1;
    return shape;
  }

 protected:
  int rank() const { return static_cast<int>(full_.size()); }
  int scan_axis() const { return std::countr_zero(axes_.to_ullong()); }

 private:
  // With its axes kept, a per-row operand would pair each of its values with every row.
  void check_drops_axes(const Lengths& per_row) const {
    const int row_rank = rank() - static_cast<int>(axes_.count());
    int kept = static_cast<int>(per_row.size()) - row_rank;
    if (row_rank == 0 || kept <= 0 || kept > static_cast<int>(axes_.count())) return;
    for (int axis = 0, own = 0; axis < rank(); ++axis) {
      if (axes_[axis] && kept-- <= 0) continue;
      const auto& length = per_row[own++];
      if (length != 1 && (axes_[axis] || length != full_[axis])) return;
    }
    fail(Error::Kind::value, "an operand with one value for each row has shape ", per_row,
         ", but the rows of ", full_, " have shape ", without_axes(),
         "; drop the axis of length 1, as squeeze does");
  }

  void set_rows(const Lengths& rows) {
    const int added = static_cast<int>(rows.size() + axes_.count()) - rank();
    Lengths full(rows.begin(), rows.begin() + added);
    for (int axis = 0, kept = added; axis < rank(); ++axis) {
      full.push_back(axes_[axis] ? full_[axis] : rows[kept++]);
    }
    check_size(full);
    full_ = std::move(full);
    axes_ <<= added;
  }

  static void check_size(const Lengths& full) {
    if constexpr (std::is_same_v<Lengths, Shape>) {
      checked_size(full, 1);
    } else {
      checked_size(Shape::filled(full.size(), 1), 1);
    }
  }

  Lengths without_axes() const {
    Lengths shape;
    for (int axis = 0; axis < rank(); ++axis) {
      if (!axes_[axis]) shape.push_back(full_[axis]);
    }
    return shape;
  }

  Lengths full_;
  AxisSet axes_;
  bool keepdims_;
  bool include_initial_;
};

}  // namespace opweave
