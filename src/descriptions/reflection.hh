// The fields of a struct and the enumerators of a flag, as the compiler knows them.
#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

namespace batchlas::descriptions {

/// The compiler's spelling of `Value`, such as "batchlas::Uplo::Lower", or "(batchlas::Uplo)65" for no enumerator.
template <auto Value>
constexpr std::string_view spelling_of() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::size_t start = signature.find("Value = ");
  return signature.substr(start, signature.find_first_of(";]", start) - start);
}

/// The identifier that a spelling ends in, before any closing brackets. It is a number if the value has no name.
constexpr std::string_view last_word(std::string_view spelling) {
  const std::string_view text = spelling.substr(0, spelling.find_last_not_of(")}") + 1);
  return text.substr(text.find_last_of(":.) ") + 1);
}

/// Converts to the type of any field, in expressions that are never evaluated.
struct AnyField {
  template <class T>
  operator T() const;
};

/// The most initialisers that the aggregate takes.
template <class Struct, class... Fields>
constexpr std::size_t field_count() {
  if constexpr (requires { Struct{Fields{}..., AnyField{}}; }) return field_count<Struct, Fields..., AnyField>();
  return sizeof...(Fields);
}

/// A tuple of references to the fields. C++20 can only bind them to a list of names of the right length.
template <class Struct>
constexpr auto fields_of(Struct& object) {
  constexpr std::size_t count = field_count<std::remove_const_t<Struct>>();
  static_assert(count <= 20, "add a line for this number of fields");
  if constexpr (count == 0) return std::tuple();
#define BATCHLAS_IF_FIELDS(number, ...) \
  if constexpr (count == number) {      \
    auto& [__VA_ARGS__] = object;       \
    return std::tie(__VA_ARGS__);       \
  }
  BATCHLAS_IF_FIELDS(1, a)
  BATCHLAS_IF_FIELDS(2, a, b)
  BATCHLAS_IF_FIELDS(3, a, b, c)
  BATCHLAS_IF_FIELDS(4, a, b, c, d)
  BATCHLAS_IF_FIELDS(5, a, b, c, d, e)
  BATCHLAS_IF_FIELDS(6, a, b, c, d, e, f)
  BATCHLAS_IF_FIELDS(7, a, b, c, d, e, f, g)
  BATCHLAS_IF_FIELDS(8, a, b, c, d, e, f, g, h)
  BATCHLAS_IF_FIELDS(9, a, b, c, d, e, f, g, h, i)
  BATCHLAS_IF_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  BATCHLAS_IF_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  BATCHLAS_IF_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  BATCHLAS_IF_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  BATCHLAS_IF_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  BATCHLAS_IF_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  BATCHLAS_IF_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  BATCHLAS_IF_FIELDS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  BATCHLAS_IF_FIELDS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  BATCHLAS_IF_FIELDS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  BATCHLAS_IF_FIELDS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
#undef BATCHLAS_IF_FIELDS
}

/// Only the addresses of its fields are used. The compiler spells each with the field's name.
template <class Struct>
constexpr Struct specimen{};

/// Older versions of Clang take the address of a field as a template argument only inside a struct.
template <class T>
struct Address {
  const T* pointer;
};

template <class Struct, std::size_t Index>
using FieldType = std::remove_cvref_t<decltype(std::get<Index>(fields_of(specimen<Struct>)))>;

template <class Struct, std::size_t Index>
constexpr std::string_view field_name =
    last_word(spelling_of<Address<FieldType<Struct, Index>>{&std::get<Index>(fields_of(specimen<Struct>))}>());

}  // namespace batchlas::descriptions
