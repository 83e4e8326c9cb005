// A vector of plain values that allocates only past N of them, so small ops never do.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <type_traits>

namespace opweave {

template <class T, int N>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  SmallVector() {}
  SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}
  template <class Item>
  SmallVector(const Item* first, const Item* last) {
    for (; first != last; ++first) push_back(*first);
  }
  SmallVector(const SmallVector& other) { *this = other; }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { release(); }

  static SmallVector filled(int count, const T& value) {
    SmallVector result;
    for (int i = 0; i < count; ++i) result.push_back(value);
    return result;
  }

  SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    size_ = 0;
    for (const T& item : other) push_back(item);
    return *this;
  }

  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    release();
    take(other);
    return *this;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](int index) { return data_[index]; }
  const T& operator[](int index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }

  void push_back(T item) {
    if (size_ == capacity_) [[unlikely]] {
      grow();
    }
    data_[size_++] = item;
  }

  // Items that this adds are not yet set.
  void resize(int count) {
    while (count > capacity_) [[unlikely]] {
      grow();
    }
    size_ = count;
  }

  bool operator==(const SmallVector& other) const {
    // A lambda keeps this a short loop; without one it becomes a call to memcmp.
    return std::equal(begin(), end(), other.begin(), other.end(), [](T a, T b) { return a == b; });
  }

 private:
  [[gnu::noinline]] void grow() {
    T* larger = new T[2 * capacity_];
    std::copy(begin(), end(), larger);
    release();
    data_ = larger;
    capacity_ *= 2;
  }

  void release() {
    if (data_ != inline_) delete[] data_;
  }

  void take(SmallVector& other) {
    size_ = other.size_;
    capacity_ = other.capacity_;
    data_ = other.data_ == other.inline_ ? inline_ : other.data_;
    for (int i = 0; data_ == inline_ && i < N && i < size_; ++i) inline_[i] = other.inline_[i];
    other.data_ = other.inline_;
    other.size_ = 0;
    other.capacity_ = N;
  }

  T* data_ = inline_;
  int size_ = 0;
  int capacity_ = N;
  T inline_[N];
};

}  // namespace opweave
