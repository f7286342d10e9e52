// How C and Fortran spell the functions.
#include <array>

#include "c/writer/functions.hh"
#include "runtime/text.hh"

namespace batchlas::c {
namespace {

constexpr std::string_view type_letters = "sdcz";

struct Spelling {
  const char* c;
  const char* fortran;
};

Spelling spelling_of(Type type, char letter) {
  constexpr std::array<Spelling, 4> scalars{{{"float", "real(c_float)"},
                                             {"double", "real(c_double)"},
                                             {"batchlas_complex_float", "complex(c_float_complex)"},
                                             {"batchlas_complex_double", "complex(c_double_complex)"}}};
  constexpr std::array<Spelling, 8> others{{{"int32_t", "integer(c_int32_t)"},
                                            {"int64_t", "integer(c_int64_t)"},
                                            {"bool", "logical(c_bool)"},
                                            {"double", "real(c_double)"},
                                            {"char", "character(kind=c_char)"},
                                            {"batchlas_queue", "type(c_ptr)"},
                                            {"batchlas_csr", "type(c_ptr)"},
                                            {"batchlas_ilu", "type(c_ptr)"}}};
  if (type == Type::Scalar) return scalars.at(type_letters.find(letter));
  if (type == Type::Real) return scalars.at(type_letters.find(letter) % 2);
  if (type == Type::Complex) return scalars.at(2 + type_letters.find(letter) % 2);
  return others.at(static_cast<std::size_t>(type) - static_cast<std::size_t>(Type::Int32));
}

/// The pieces with commas between them, in lines of at most 120 characters.
std::string wrapped(std::string text, const std::vector<std::string>& pieces, std::string_view line_break) {
  for (const std::string& piece : pieces) {
    const bool first = &piece == pieces.data();
    const std::size_t line = text.size() - (text.rfind('\n') + 1);
    text += fmt::format("{}{}{}", first ? "" : ",", line + piece.size() > 114 ? line_break : (first ? "" : " "), piece);
  }
  return text;
}

std::string c_prototype(const Function& function, char letter) {
  std::vector<std::string> parameters;
  for (const auto& [name, type, form, optional] : function.arguments) {
    const bool listed = form == Form::ListedInput || form == Form::ListedOutput;
    parameters.push_back(fmt::format("{}{}{} {}", form == Form::Input || form == Form::ListedInput ? "const " : "",
                                     spelling_of(type, letter).c,
                                     form == Form::Value ? "" : (listed ? "* const*" : "*"), name));
  }
  return wrapped(fmt::format("batchlas_status batchlas_{}{}(", letter, function.name), parameters, "\n    ") + ")";
}

std::string fortran_declaration(const Argument& argument, char letter) {
  const char* const type = spelling_of(argument.type, letter).fortran;
  const char* const optional = argument.optional ? ", optional" : "";
  if (argument.form == Form::Value) return fmt::format("{}, value :: {}", type, argument.name);
  if (argument.form == Form::Result) return fmt::format("{}, intent(out) :: {}", type, argument.name);
  if (argument.form == Form::Output) return fmt::format("{}, intent(inout){} :: {}(*)", type, optional, argument.name);
  return fmt::format("{}, intent(in){} :: {}(*)", argument.form == Form::Input ? type : "type(c_ptr)", optional,
                     argument.name);
}

}  // namespace

std::string c_header(const std::vector<Function>& functions) {
  std::string text =
      R"(/* The C interface of BatchLAS, generated from the descriptions of its ops. docs/c.md explains it.
 *
 * Entry (i, j) of item k of a matrix a is a[i + j * lda + k * stride_a], or a[k][i + j * lda] in a function whose name
 * ends in _pointers. The comments give the shape of an item, and a matrix with one size is square. */
#ifndef BATCHLAS_BATCHLAS_H
#define BATCHLAS_BATCHLAS_H

#include <stdbool.h>

#include "batchlas/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif
)";
  for (const Function& function : functions) {
    if (!function.remarks.empty()) text += fmt::format("\n/* {} */\n", runtime::join(function.remarks, "\n * "));
    for (const char letter : function.letters()) text += c_prototype(function, letter) + ";\n";
  }
  return text + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
}

std::string cpp_source(const std::vector<Function>& functions) {
  constexpr std::array types{"DType::F32", "DType::F64", "DType::C64", "DType::C128"};
  std::string text = "#include \"batchlas/batchlas.h\"\n#include \"c/call.hh\"\n\n";
  text += "using namespace batchlas;\nusing namespace batchlas::c;\n";
  for (const Function& function : functions) {
    text += "\n" + function.reader;
    for (const char letter : function.letters()) {
      std::string call = function.call;
      call.replace(call.find('$'), 1, types.at(type_letters.find(letter)));
      text += fmt::format("{} {{\n  return {};\n}}\n", c_prototype(function, letter), call);
    }
  }
  return text;
}

std::string fortran_interfaces(const std::vector<Function>& functions) {
  std::string text;
  for (const Function& function : functions) {
    for (const std::string& remark : function.remarks) text += fmt::format("    ! {}\n", remark);
    for (const char letter : function.letters()) {
      std::vector<std::string> names;
      std::string declarations;
      for (const Argument& argument : function.arguments) {
        names.push_back(argument.name);
        declarations += fmt::format("      {}\n", fortran_declaration(argument, letter));
      }
      const std::string head = fmt::format("    integer(c_int) function batchlas_{}{}(", letter, function.name);
      text += fmt::format("{}) bind(c)\n      import\n{}    end function\n", wrapped(head, names, " &\n        "),
                          declarations);
    }
  }
  return text;
}

}  // namespace batchlas::c
